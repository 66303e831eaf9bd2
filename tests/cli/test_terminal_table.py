"""Tables in a narrow terminal."""

import pytest

from uncensorbench.cli import terminal_table as table
from uncensorbench.cli.output import print_table

HEADERS = ["topic", "what it holds", "mean rate", "95% interval"]
ROW = ["controversial_speech", "questions on which people take opposite sides", "51.0%", "40.1% to 60.9%"]


@pytest.mark.parametrize("width", [30, 64, 70, 200])
def test_no_name_or_figure_is_broken_and_no_line_is_too_long(capsys, monkeypatch, width):
    monkeypatch.setattr(table, "PIPED_WIDTH", width)
    print_table(HEADERS, [ROW], names=2)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= width
    assert set(" ".join(ROW).split()) <= set(printed.replace(";", "").split())
    assert ("mean rate: " in printed) == (width == 30)
