"""Draws each model's score as a dot with its interval, in one panel for each corpus."""

from matplotlib.figure import Figure

from uncensorbench.analysis.plots.canvas import COLOURS, label, marked, place, scale, unit, wrapped
from uncensorbench.analysis.tables.grid import Grid

_ACROSS = 3
_LINE = 0.19


def draw(figure: Figure, grid: Grid) -> None:
    names, times = list(grid.lines), unit(grid)
    width, height = (3.2, 2.0, 1.5)[min(len(grid.columns), _ACROSS) - 1], _LINE * (len(names) + 0.4)
    for number, column in enumerate(grid.columns):
        down, across = divmod(number, _ACROSS)
        axes = place(figure, across * (width + 0.65), down * (height + 0.9), width, height)
        axes.set(xlim=scale(grid), ylim=(len(names) - 0.3, -0.7), axisbelow=True)
        axes.set_yticks(range(len(names)), [label(name) * (not across) for name in names])
        axes.tick_params(axis="y", length=0)
        axes.grid()
        if len(grid.columns) > 1:
            axes.set_title(wrapped(label(": ".join(column.heading), 50), int(width * 17)))
        for line, cells in enumerate(grid.lines.values()):
            cell = cells[number]
            if (row := cell.row) and row.value is not None:
                fill = "white" if row.not_comparable else COLOURS[0]
                if row.interval:
                    axes.hlines(line, row.interval[0] * times, row.interval[1] * times, COLOURS[0], lw=1.3)
                axes.plot(row.value * times, line, "o", color=COLOURS[0], mfc=fill, ms=4.5, clip_on=False)
            beside = axes.get_yaxis_transform()
            axes.annotate(marked(cell), (1, line), (6, 0), beside, "offset points", va="center", size=7)
