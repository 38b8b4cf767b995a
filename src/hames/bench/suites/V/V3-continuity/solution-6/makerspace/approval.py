"""Long bookings wait for a steward."""

STEWARD_MINUTES = 135


def first_status(minutes):
    return "pending" if minutes > STEWARD_MINUTES else "confirmed"


def approve(booking):
    if booking.status != "pending":
        raise ValueError("there is nothing to approve")
    booking.status = "confirmed"
