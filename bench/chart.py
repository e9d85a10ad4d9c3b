"""Draws Enzyme's time over llgrad's as an SVG bar chart. Runs nothing."""

import math
from html import escape

from .measure import Result
from .report import run_times
from .table import mean, ratios, show_ratio
from .variant import Tool, Variant

WIDTH, LEFT, RIGHT, TOP = 760, 170, 700, 82
BAR, GAP = 13, 9
# The background is transparent, and each of these has a contrast of 3 to 1 with white and with black.
INK = "#767e87"
COLOURS = {"small": "#3b8ee0", "large": "#d9730d"}


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" dy="0.35em" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" fill-opacity="{opacity}"/>'


class Axis:
    """Logarithmic, from one power of two to another, with room for a label beyond each bar."""

    def __init__(self, values: list[float]) -> None:
        self.low = math.floor(math.log2(min([1, *values]) / 1.4))
        self.high = math.ceil(math.log2(max([2, *values])))

    def x(self, value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(value) - self.low) / (self.high - self.low)

    def grid(self, bottom: float) -> list[str]:
        shapes = []
        for tick in (2.0**power for power in range(self.low, self.high + 1)):
            x, (width, opacity) = self.x(tick), (2, 1) if tick == 1 else (1, 0.25)
            shapes.append(box(x - width / 2, TOP - 6, width, bottom - TOP + 6, INK, opacity))
            shapes += [text(x, y, f"{tick:g}x", "middle") for y in (TOP - 16, bottom + 12)]
        return shapes

    def bar(self, value: float, y: float, colour: str) -> list[str]:
        """Grows from the 1x line, leftwards where llgrad is slower."""
        start, end = self.x(1), self.x(value)
        x, anchor = (end + 5, "start") if value >= 1 else (end - 5, "end")
        return [
            box(min(start, end), y + 1, abs(end - start), BAR - 2, colour),
            text(x, y + BAR / 2, show_ratio(value), anchor, 11),
        ]


def as_svg(variant: Variant, results: list[Result]) -> str:
    speeds = ratios(run_times(results), Tool.ENZYME, Tool.LLGRAD)
    axis = Axis(list(speeds.values()))
    bars, y = [], float(TOP)
    for result in results:
        bars.append(text(LEFT - 12, y + BAR * len(result.timings) / 2, result.program, "end", 13))
        for size in result.timings:
            if speed := speeds.get(f"{result.program} {size}"):
                bars += axis.bar(speed, y, COLOURS[size])
            else:
                names = [("llgrad", Tool.LLGRAD), ("Enzyme", Tool.ENZYME)]
                failed = " and ".join(name for name, tool in names if tool in result.failures)
                bars.append(text(axis.x(1) + 6, y + BAR / 2, f"{failed} failed", size=11))
            y += BAR
        y += GAP
    heading = [
        text(12, 16, "Enzyme's time over llgrad's", size=16),
        text(12, 38, f"{variant}; geometric mean {show_ratio(mean(speeds))}", size=13),
    ]
    for x, (size, colour) in zip((RIGHT - 180, RIGHT - 80), COLOURS.items(), strict=True):
        heading += [box(x, 32, 12, 12, colour), text(x + 17, 38, f"{size} input")]
    height = round(y + 28)
    frame = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" fill="{INK}">'
    return "\n".join([svg, *heading, *axis.grid(y), *bars, "</svg>"]) + "\n"
