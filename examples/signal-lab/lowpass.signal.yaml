description: A low-pass filter keeps a 1 kHz tone and removes one at 9 kHz
sample_rate: 48e3
duration: 0.25
settle: 0.01

chain:
  - {block: sine, frequency: 1e3, amplitude: 0.5}
  - {block: sine, frequency: 9e3, amplitude: 0.25}
  - {block: noise, rms: 0.01, seed: 7}
  - {block: fir_lowpass, cutoff: 3e3, taps: 63}
  - {block: quantiser, bits: 12}

measurements:
  - {measure: rms, min: 0.34, max: 0.36}
  - {measure: snr, min: 38}
  - {measure: peak_frequency, min: 995, max: 1005}
  - {measure: level, frequency: 9e3, max: -60}
