"""Speed ratios as a bar chart in SVG."""

from collections.abc import Mapping, Sequence
from html import escape

COLOURS = ("#1f6f8b", "#5fa8d3", "#f2a541")
LEFT, TOP, BAR, GAP, LONGEST_BAR = 290, 56, 13, 12, 480


def draw_chart(heading: str, ratios: Mapping[str, Sequence[float]], series: Sequence[str]) -> str:
    group = BAR * len(series) + GAP
    width = LEFT + LONGEST_BAR + 60
    unit = round(LONGEST_BAR / max(2.0, *(max(values) for values in ratios.values())))
    height = TOP + group * len(ratios) + 20
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="10" y="20" font-size="14">{escape(heading)}</text>',
    ]
    for index, title in enumerate(series):
        parts.append(f'<rect x="{10 + 170 * index}" y="31" width="12" height="12" fill="{COLOURS[index]}"/>')
        parts.append(f'<text x="{27 + 170 * index}" y="41">{escape(title)}</text>')
    for row, (name, values) in enumerate(ratios.items()):
        top = TOP + row * group
        parts.append(
            f'<text x="{LEFT - 8}" y="{top + group // 2 - 2}" text-anchor="end">{escape(name)}</text>'
        )
        for index, value in enumerate(values):
            y, length = top + index * BAR, round(value * unit)
            parts.append(
                f'<rect x="{LEFT}" y="{y}" width="{length}" height="{BAR - 1}" fill="{COLOURS[index]}"/>'
            )
            parts.append(f'<text x="{LEFT + length + 4}" y="{y + 10}" font-size="11">{value:.2f}</text>')
    parts.append(f'<path d="M{LEFT + unit} {TOP - 4}V{height - 24}" stroke="black" stroke-dasharray="3"/>')
    parts.append(f'<text x="{LEFT + unit}" y="{height - 10}" text-anchor="middle">equal speed</text>')
    return "\n".join([*parts, "</svg>", ""])
