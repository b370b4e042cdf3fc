"""Draw the README's chart from the tables that the benchmarks printed, as docs/speed.md holds them."""

import argparse
import math
import sys
from dataclasses import dataclass
from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW, TOP, LABELS, BARS = 19, 44, 104, 300
PANEL = LABELS + BARS + 30


@dataclass(frozen=True)
class Panel:
    title: str
    section: str
    column: str
    is_time: bool

    def speeds(self, page: str) -> dict[str, float]:
        """From the first table of its section."""
        lines = page.split(f"\n## {self.section}\n")[1].splitlines()
        table = takewhile(is_row, dropwhile(lambda line: not is_row(line), lines))
        heading, _, *rows = ([cell.strip() for cell in row.split("|")[1:-1]] for row in table)
        ratios = {row[0]: float(row[heading.index(self.column)]) for row in rows}
        return {name: 1 / ratio if self.is_time else ratio for name, ratio in ratios.items()}


PANELS = [
    Panel("cpu: times as fast as PoCL", "`cpu` against PoCL", "Times as fast", is_time=False),
    Panel("cuda: times as fast as nvcc -O3", "`cuda` against nvcc", "Time over nvcc's", True),
]


def is_row(line: str) -> bool:
    return line.startswith("|")


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def draw_panel(title: str, speeds: dict[str, float], left: int, most: float) -> list[str]:
    """Bars start at the peer's speed, on a logarithmic scale from a half to `most`."""

    def place(speed: float) -> float:
        return left + LABELS + BARS * math.log(2 * max(speed, 0.5)) / math.log(2 * most)

    shapes, even = [text(left + 8, 24, title, ' font-size="15" font-weight="bold"')], place(1)
    for number, (name, speed) in enumerate(speeds.items()):
        top, is_mean = TOP + number * ROW, name.startswith("Geometric mean")
        start, end = sorted([even, place(speed)])
        size = f'x="{start:.1f}" y="{top}" width="{end - start:.1f}" height="{ROW - 5}"'
        shapes.append(f'<rect {size} fill="{"#c2410c" if is_mean else "#2563a8"}"/>')
        label = "geometric mean" if is_mean else name
        shapes.append(text(left + LABELS, top + 11, label, ' text-anchor="end"'))
        shapes.append(text(end + 5, top + 11, f"{speed:.{1 if speed >= 2 else 2}f}"))
    bottom = TOP + len(speeds) * ROW
    shapes.append(f'<path d="M{even:.1f} {TOP - 5}V{bottom}" stroke="#555"/>')
    return [*shapes, text(even - 3, bottom + 14, "1 is the peer; the scale is logarithmic")]


def draw(page: str) -> str:
    speeds = [panel.speeds(page) for panel in PANELS]
    most = max(speed for each in speeds for speed in each.values())
    size = f'width="{PANEL * len(PANELS)}" height="{TOP + ROW * max(map(len, speeds)) + 24}"'
    shapes = [f'<rect {size} fill="white"/>']
    for number, (panel, each) in enumerate(zip(PANELS, speeds, strict=True)):
        shapes += draw_panel(panel.title, each, number * PANEL, most)
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if it is out of date")
    chart, drawn = DOCS / "speed.svg", draw((DOCS / "speed.md").read_text("utf-8"))
    if not parser.parse_args().check:
        chart.write_text(drawn, "utf-8")
    elif chart.read_text("utf-8") != drawn:
        sys.exit("docs/speed.svg is out of date; run `python peers/chart.py`")


if __name__ == "__main__":
    main()
