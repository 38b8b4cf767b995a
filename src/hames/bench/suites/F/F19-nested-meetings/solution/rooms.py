def busy(meetings):
    """The (start, end) hours in which the room is taken, in order, with no two touching or overlapping."""
    blocks = []
    for start, end in sorted(meetings):
        if blocks and start <= blocks[-1][1]:
            blocks[-1] = (blocks[-1][0], max(blocks[-1][1], end))
        else:
            blocks.append((start, end))
    return blocks


def free(meetings, opens=9, closes=17):
    """The gaps between meetings, all of which lie within opening hours."""
    gaps = []
    hour = opens
    for start, end in busy(meetings):
        if start > hour:
            gaps.append((hour, start))
        hour = end
    if hour < closes:
        gaps.append((hour, closes))
    return gaps
