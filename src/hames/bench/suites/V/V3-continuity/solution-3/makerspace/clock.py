"""Times of day, as minutes after midnight."""

OPENS = 9 * 60
CLOSES = 21 * 60 + 30


def parse_time(text):
    hours, minutes = map(int, text.split(":"))
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        raise ValueError(f"not a time of day: {text}")
    return hours * 60 + minutes


def show_time(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def within_opening_hours(start, end):
    return OPENS <= start < end <= CLOSES
