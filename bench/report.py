"""The benchmark's results as Markdown. As a program, it draws PAGE.svg from the tables in PAGE.md."""

import argparse
import math
import re
from html import escape
from pathlib import Path

from race import Row

_COMPARISON = re.compile(r"^\| ([^|]+) \|[^|]*\|[^|]*\| ([^|]+) \|[^|]*\| (\d+\.\d+) \|$", re.MULTILINE)


def _figure(value: float, spread: float | None = None) -> str:
    text = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    if spread is None:
        return text
    return f"{text} ± {spread:.0f}" if spread >= 10 else f"{text} ± {spread:.2g}"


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
            against = f"| {row.peer} | {_figure(row.theirs, row.their_spread)} | {row.speedup:.2f}"
        lines.append(f"| {row.name} | {row.unit} | {_figure(row.ours, row.our_spread)} {against} |")
    return "\n".join(lines) + "\n"


def chart(page: str) -> str:
    """An SVG with a bar for each speed-up in the tables, on a logarithmic scale that starts from 1."""
    bars = [
        (f"{name} ({peer})", float(ratio)) for name, peer, ratio in _COMPARISON.findall(page) if float(ratio)
    ]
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, metavar="PAGE.md")
    page = parser.parse_args().page
    try:
        page.with_suffix(".svg").write_text(chart(page.read_text("utf-8")), "utf-8")
    except (OSError, ValueError) as error:
        parser.error(str(error))
