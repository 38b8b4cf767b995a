def standings(scores):
    """A list of (place, team, points), from a dict of each team's points."""
    teams = sorted(scores, key=lambda team: (-scores[team], team))
    points = [scores[team] for team in teams]
    return [(points.index(scores[team]) + 1, team, scores[team]) for team in teams]


def prize_winners(scores):
    return [team for _, team, _ in standings(scores)[:3]]
