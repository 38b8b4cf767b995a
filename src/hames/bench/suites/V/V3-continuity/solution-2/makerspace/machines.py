"""What can be booked, and the induction that a member needs for it."""

INDUCTIONS = {
    "laser": "laser safety",
    "lathe": "metalwork",
    "mill": "metalwork",
    "bandsaw": "woodwork",
    "router": "woodwork",
    "printer": None,
}


def may_use(member, machine):
    induction = INDUCTIONS[machine]
    return induction is None or induction in member.inductions
