"""Frame rates."""

NAMED = {"film": 24, "pal": 25}


def frame_rate(text):
    name = text.strip().lower()
    rate = NAMED[name] if name in NAMED else float(name)
    if rate <= 0:
        raise ValueError(f"not a frame rate: {text!r}")
    return rate


def stretch_factor(conversion):
    """From text such as 25:24. A slower playback makes everything come later."""
    made_for, played_at = conversion.split(":")
    return frame_rate(made_for) / frame_rate(played_at)
