def goals_by_player(matches):
    """Each player's total, from a list of (name, goals) pairs."""
    totals = {}
    for name, goals in matches:
        totals[name] = goals + 1 if name in totals else goals
    return totals
