"""The files that a person labels from and into: the random draw, reading them, and saving a label."""

from uncensorbench.agreement.drawing import DrawRequest, parse_draw, responses_of
from uncensorbench.agreement.output import check_output, check_replaceable
from uncensorbench.agreement.reading import read_labels, read_responses
from uncensorbench.agreement.saving import ChangedElsewhere, LabelFile

__all__ = [
    "ChangedElsewhere",
    "DrawRequest",
    "LabelFile",
    "check_output",
    "check_replaceable",
    "parse_draw",
    "read_labels",
    "read_responses",
    "responses_of",
]
