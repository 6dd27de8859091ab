"""The benchmark's results as Markdown, and as a chart."""

import math
from html import escape

from race import Row


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, rows: list[Row]) -> str:
    lines = [
        f"{title}:",
        "",
        "| Measure | Unit | Cupric | Against | Its figure | Speed-up |",
        "|---|---|--:|---|--:|--:|",
    ]
    for row in rows:
        against = "| | |"
        if row.theirs is not None:
            against = f"| {row.peer} | {_figure(row.theirs)} | {row.speedup:.2f}"
        lines.append(f"| {row.name} | {row.unit} | {_figure(row.ours)} {against} |")
    return "\n".join(lines) + "\n"


def chart(rows: list[Row]) -> str:
    """An SVG with a bar for each speed-up, on a logarithmic scale that starts from 1."""
    bars = [(f"{row.name} ({row.peer})", row.speedup) for row in rows if row.speedup]
    origin, decade, step = 400, 130, 16
    height = step * (len(bars) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{height}" font-family="sans-serif" '
        'font-size="11"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{origin}" y="12" text-anchor="middle">slower ← speed-up → faster</text>',
        f'<path d="M{origin} {step}V{height}" stroke="gray"/>',
    ]
    for number, (label, speedup) in enumerate(bars, 2):
        end, y = origin + decade * math.log10(speedup), number * step
        colour = "#b5651d" if speedup >= 1 else "#777"
        parts.append(
            f'<text x="8" y="{y}">{escape(label)}</text>'
            f'<path d="M{origin} {y - 4}H{end:.0f}" stroke="{colour}" stroke-width="11"/>'
            f'<text x="{max(end, origin) + 5:.0f}" y="{y}">{_figure(speedup)}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])
