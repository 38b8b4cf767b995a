def goals_by_player(matches):
    """Each player's total, from a list of (name, goals) pairs."""
    totals = {}
    for name, goals in matches:
        if name not in totals:
            totals[name] = 0
        totals[name] += goals
    return totals
