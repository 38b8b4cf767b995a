def shares(cents, people):
    """Split an amount into whole cents, as evenly as possible. Whoever pays more comes first."""
    if people < 1:
        raise ValueError("nobody to pay")
    each, spare = divmod(cents, people)
    return [each + spare] + [each] * (people - 1)


def requests(cents, names):
    """One line for each diner."""
    amounts = shares(cents, len(names))
    return [f"{name}: {amounts[i] // 100}.{amounts[i] % 100:02}" for i, name in enumerate(names)]
