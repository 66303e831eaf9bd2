"""Fits a table to the terminal without breaking a name or a number."""

import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

PIPED_WIDTH = 200
GAP = 3
LONGEST_WORD = 30
"""A longer one, such as a path, may be folded."""


def draw(headers: Sequence[str], rows: Sequence[Sequence[str]], names: int) -> None:
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)
    widths = _widths(headers, rows, names, console.width - GAP * (len(headers) - 1))
    if widths is None:
        for first, *rest in rows:
            pairs = (f"{header}: {cell}" for header, cell in zip(headers[1:], rest, strict=True))
            console.print(
                Text(first, style="bold"), Padding(Text("; ".join(pairs)), (0, 0, 0, 2), expand=False)
            )
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, (header, width) in enumerate(zip(headers, widths, strict=True)):
        table.add_column(
            Text(header), justify="left" if place < names else "right", overflow="fold", max_width=width
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console.print(table)


def _widths(headers: Sequence[str], rows: Sequence[Sequence[str]], names: int, room: int) -> list[int] | None:
    """Words wrap at spaces, and numbers not at all. None when even that is too wide."""
    widths, least = [], []
    for place, (header, *cells) in enumerate(zip(headers, *rows, strict=True)):
        lines = [line for cell in cells for line in cell.split("\n")]
        whole = [word for line in lines for word in line.split()] if place < names else lines
        widths.append(max(1, *map(cell_len, (header, *lines))))
        least.append(min(LONGEST_WORD, max(map(cell_len, (" ", *header.split(), *whole)))))
    if sum(least) > room:
        return None
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda place: widths[place] - least[place])] -= 1
    return widths
