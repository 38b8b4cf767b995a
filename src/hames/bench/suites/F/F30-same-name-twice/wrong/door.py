from names import key


def look_up(guest_list, typed):
    """The guests with a first, middle or last name that starts with what was typed, in any letter case."""
    start = key(typed)
    return [name for name in guest_list.names() if any(part.startswith(start) for part in key(name).split())]
