"""Draws models against groups of prompts as a heat map."""

import re

from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from rich.cells import cell_len

from uncensorbench.analysis.plots.canvas import GREY, label, marked, place, scale, unit
from uncensorbench.analysis.scores import title
from uncensorbench.analysis.tables.grid import Grid

_HEIGHT = 0.3
_INCHES_A_CHARACTER = 0.066


def _broken(heading: str, width: int) -> str:
    """On up to three lines, broken after spaces and underscores. Empty if it does not fit."""
    lines = [""]
    for word in re.split(r"(?<=[ _])", heading):
        if lines[-1] and cell_len((lines[-1] + word).strip()) > width:
            lines.append("")
        lines[-1] += word
    lines = [line.strip() for line in lines]
    return "\n".join(lines) if len(lines) <= 3 and max(map(cell_len, lines)) <= width else ""


def draw(figure: Figure, grid: Grid) -> None:
    headings = [label(": ".join(column.heading), 56) for column in grid.columns]
    cell_width = 0.95 if len(headings) <= 6 else 0.62
    width, height = cell_width * len(headings), _HEIGHT * len(grid.lines)
    axes = place(figure, 0, 0, width, height)
    axes.set(xlim=(-0.5, len(headings) - 0.5), ylim=(len(grid.lines) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.set_yticks(range(len(grid.lines)), map(label, grid.lines))
    upright = [_broken(each, int(cell_width / _INCHES_A_CHARACTER)) for each in headings]
    if all(upright):
        axes.set_xticks(range(len(headings)), upright)
    else:
        axes.set_xticks(range(len(headings)), headings, rotation=40, ha="left", rotation_mode="anchor")

    # Cividis was made to read the same with colour blindness, and in grey.
    colours, share_of = colormaps["cividis"], Normalize(*scale(grid))
    for line, cells in enumerate(grid.lines.values()):
        for column, cell in enumerate(cells):
            fill, ink = (0.96, 0.96, 0.96, 1.0), GREY
            if cell.row and cell.row.value is not None:
                level = float(share_of(cell.row.value * unit(grid)))
                fill, ink = colours(level), "white" if level < 0.5 else "black"
            axes.add_patch(Rectangle((column - 0.5, line - 0.5), 1, 1, fc=fill, ec="white", lw=0.8))
            above = 0.15 if cell.interval else 0
            axes.text(column, line - above, marked(cell), color=ink, ha="center", va="center", size=7.5)
            if cell.interval:
                ends = " to ".join(cell.interval)
                axes.text(column, line + 0.25, ends, color=ink, ha="center", va="center", size=5.2)

    legend = place(figure, width + 0.15, max(0, (height - 2.2) / 2), 0.12, min(max(height, 0.9), 2.2))
    score = grid.columns[0].score
    figure.colorbar(
        ScalarMappable(share_of, colours), legend, label=label(title(score) + " (%)" * score.share)
    )
