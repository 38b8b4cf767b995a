def pace(metres, seconds):
    """Seconds per kilometre."""
    return seconds * 1000 / metres


def clock(seconds):
    """To the nearest second, as M:SS, or as H:MM:SS from one hour up."""
    hours, rest = divmod(seconds, 3600)
    minutes, rest = divmod(round(rest), 60)
    if hours:
        return f"{hours:.0f}:{minutes:02.0f}:{rest:02.0f}"
    return f"{minutes:.0f}:{rest:02.0f}"
