from itertools import groupby


def pack(row):
    """A row of letters as counts and letters: "aaab" is "3a1b"."""
    return "".join(f"{len(list(run))}{letter}" for letter, run in groupby(row))


def unpack(packed):
    row = ""
    count = 0
    for character in packed:
        if character.isdigit():
            count = count * 10 + int(character)
        else:
            row += character * count
    return row
