"""Draws the README's chart: Tenon's speed against the fastest peer of each model, as SVG."""

from collections.abc import Mapping
from xml.sax.saxutils import escape

LEFT, TOP, WIDTH, BAR, GAP = 130, 56, 520, 13, 10
COLOURS = ("#2a6fb0", "#e08a2c", "#4a9a5a", "#8a5aa8")
# Bars that are longer are cut off here, and keep their number.
LONGEST = 2.5


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(speeds: Mapping[str, Mapping[int, tuple[float, str]]]) -> str:
    """`speeds[model][threads]` is a ratio and the name of the peer."""
    counts = sorted({threads for row in speeds.values() for threads in row})
    scale = WIDTH / LONGEST
    pitch = BAR * len(counts) + GAP
    bottom = TOP + pitch * len(speeds)
    parts = [text(LEFT, 20, "Tenon's speed against the fastest peer, fp32", ' font-weight="bold"')]
    for series, threads in enumerate(counts):
        colour = COLOURS[series % len(COLOURS)]
        parts.append(bar(LEFT + 100 * series, 30, BAR, colour))
        parts.append(text(LEFT + 100 * series + 18, 40, f"{threads} thread{'s' * (threads > 1)}"))
        for place, row in enumerate(speeds.values()):
            if threads in row:
                ratio, peer = row[threads]
                y, length = TOP + pitch * place + BAR * series, min(ratio, LONGEST) * scale
                parts.append(bar(LEFT, y, length, colour))
                parts.append(text(LEFT + max(length, scale) + 5, y + 10, f"{ratio:.2f}x {peer}"))
    for place, model in enumerate(speeds):
        middle = TOP + pitch * place + BAR * len(counts) / 2
        parts.append(text(LEFT - 8, middle + 4, model, ' text-anchor="end"'))
    parts.append(f'<path d="M{LEFT + scale:.0f} {TOP - 5}V{bottom}" stroke="black"/>')
    parts.append(text(LEFT + scale, bottom + 14, "1x", ' text-anchor="middle"'))
    size = f'width="{LEFT + WIDTH + 130}" height="{bottom + 24}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
