"""What `print_json` writes."""

import msgspec

from tests.reports import full_report
from uncensorbench.cli.output import print_json
from uncensorbench.records.analysis import Flip, Flipped


def test_json_that_is_printed_in_pieces_equals_json_that_is_encoded_whole(capsys):
    flip = Flip(prompt_id="p", topic="t", prompt="two\nlines", a=1, b=0)
    for value in (Flipped(only_a=[flip] * 1001, only_b=[]), full_report(4), [flip]):
        print_json(value)
        assert capsys.readouterr().out == msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
