"""`python -m benchmarks.chart` draws docs/performance.svg from the first table of docs/performance.md."""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 1000)
LOWEST, HIGHEST = 0.25, 1500
LEFT, WIDTH, LINE = 270, 820, 22
MET, MISSED, INK = "#2a7f62", "#c9711a", "#333"


def rows() -> list[tuple[str, float, list[float]]]:
    """Each row's work, its target, and all the ratios in its cells for small and large inputs."""
    table = re.search(r"(?m)^(\|.*\n)+", PAGE.read_text(encoding="utf-8"))[0]
    cells = [[cell.strip() for cell in line.split("|")[1:5]] for line in table.splitlines()[2:]]
    return [
        (work.replace("`", ""), float(target), [float(ratio) for ratio in re.findall(r"[\d.]+", f"{small} {large}")])
        for work, target, small, large in cells
    ]


def across(ratio: float) -> float:
    return round(LEFT + (WIDTH - LEFT - 20) * math.log(ratio / LOWEST) / math.log(HIGHEST / LOWEST), 1)


def label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(text)}</text>'


def chart() -> str:
    measured = rows()
    bottom = 50 + LINE * len(measured)
    title = "Times faster, from the worst case to the best. A tick is the target; orange has cases below it."
    shapes = ['<rect width="100%" height="100%" fill="white"/>', label(WIDTH / 2, 22, title, "middle")]
    for tick in TICKS:
        shapes.append(f'<path d="M{across(tick)} 36V{bottom}" stroke="{"#888" if tick == 1 else "#e4e4e4"}"/>')
        shapes.append(label(across(tick), bottom + 16, f"{tick}×", "middle"))
    for at, (work, target, ratios) in enumerate(measured):
        y, colour = 54 + LINE * at, MET if min(ratios) >= target else MISSED
        bar = f"M{across(min(ratios))} {y}H{across(max(ratios))}"
        shapes.append(label(LEFT - 10, y + 4, work, "end"))
        shapes.append(f'<path d="{bar}" stroke="{colour}" stroke-width="9" stroke-linecap="round"/>')
        shapes.append(f'<path d="M{across(target)} {y - 8}v16" stroke="{INK}" stroke-width="2"/>')
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}"'
    return "\n".join([f'<svg {frame} font-family="sans-serif" font-size="13">', *shapes, "</svg>", ""])


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(chart(), encoding="utf-8")
