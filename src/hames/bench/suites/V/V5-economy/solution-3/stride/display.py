"""Numbers, as runners write them."""


def format_distance(metres):
    return f"{metres} m" if metres < 1000 else f"{metres / 1000:.1f} km"


def format_pace(seconds, metres):
    minutes, rest = divmod(round(seconds * 1000 / metres), 60)
    return f"{minutes}:{rest:02}/km"


def format_duration(seconds):
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
