from hall.booking import RefusedError

ROOMS = ("main", "annex")
OPENS, CLOSES = 8 * 60, 22 * 60
CLOSED = ((12, 25), (12, 26), (1, 1))
MINUTES_A_WEEK = 8 * 60


def check_open(booking):
    if booking.room not in ROOMS:
        raise RefusedError(f"There is no room called {booking.room}.")
    if not OPENS <= booking.start < booking.end <= CLOSES:
        raise RefusedError("A booking must lie between 08:00 and 22:00.")
    if (booking.day.month, booking.day.day) in CLOSED:
        raise RefusedError("The hall is closed that day.")


def check_free(booking, others):
    for other in others:
        same_place = (other.room, other.day) == (booking.room, booking.day)
        if same_place and other.start < booking.end and booking.start < other.end:
            raise RefusedError(f"The room is taken by {other.group}.")


def check_allowance(booking, others):
    week = booking.day.isocalendar()[:2]
    theirs = [one for one in others if one.group == booking.group and one.day.isocalendar()[:2] == week]
    if sum(one.end - one.start for one in [booking, *theirs]) > MINUTES_A_WEEK:
        raise RefusedError(f"That is more than eight hours in a week for {booking.group}.")
