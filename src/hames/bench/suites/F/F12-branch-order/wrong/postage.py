def postage(kg):
    """4 up to 2 kg, 9 over 2 kg, and 20 over 10 kg."""
    if 2 < kg < 10:
        return 9
    if kg > 10:
        return 20
    return 4
