"""Each guide's commands run as they are written, and print what the guide shows."""

import pytest

from tests.release.guides import GUIDES, followed, timeless


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_the_guide_shows_what_its_commands_print(guide, tmp_path):
    assert timeless(followed(guide, tmp_path)) == timeless(guide.read_text()), "Run `make reference`."
