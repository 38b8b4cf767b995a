"""Moving cues in time."""

from .srt import Cue


def shift(cues, millis):
    return [Cue(max(0, cue.start + millis), cue.end + millis, cue.text) for cue in cues if cue.end + millis > 0]


def stretch(cues, factor):
    return [Cue(round(cue.start * factor), round(cue.end * factor), cue.text) for cue in cues]
