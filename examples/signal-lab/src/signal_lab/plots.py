"""A line plot as SVG."""

from collections.abc import Iterator

WIDTH, HEIGHT, LEFT, TOP = 640, 280, 80, 20
DIVISIONS = 4


def line_plot(values: list[float], x_range: tuple[float, float], x_label: str, y_label: str) -> str:
    """`values` are evenly spaced over `x_range`."""
    low, high = min(values), max(values)
    if low == high:
        low, high = low - 1, high + 1
    points = " ".join(
        f"{LEFT + WIDTH * n / (len(values) - 1):.1f},{TOP + HEIGHT * (high - values[n]) / (high - low):.1f}"
        for n in _extremes(values)
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 40} {TOP + HEIGHT + 50}"',
        ' font-family="sans-serif" font-size="12" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for share in (n / DIVISIONS for n in range(DIVISIONS + 1)):
        x, y = LEFT + WIDTH * share, TOP + HEIGHT * share
        parts += [
            f'<path d="M{x} {TOP}v{HEIGHT}M{LEFT} {y}h{WIDTH}" stroke="#ddd"/>',
            f'<text x="{x}" y="{TOP + HEIGHT + 18}">{x_range[0] + (x_range[1] - x_range[0]) * share:.5g}</text>',
            f'<text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{high - (high - low) * share:.3g}</text>',
        ]
    parts += [
        f'<text x="{LEFT + WIDTH / 2}" y="{TOP + HEIGHT + 40}">{x_label}</text>',
        f'<text transform="translate(16 {TOP + HEIGHT / 2}) rotate(-90)">{y_label}</text>',
        f'<polyline points="{points}" fill="none" stroke="#1762a8"/>',
    ]
    return "\n".join([*parts, "</svg>\n"])


def _extremes(values: list[float]) -> Iterator[int]:
    """The lowest and highest of each column of pixels, so that a long signal makes a small file and keeps its peaks."""
    stride = -(-len(values) // WIDTH)
    for start in range(0, len(values), stride):
        column = range(start, min(start + stride, len(values)))
        yield from sorted({min(column, key=values.__getitem__), max(column, key=values.__getitem__)})
