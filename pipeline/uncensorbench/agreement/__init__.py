"""Labels: drawing answers, reading and saving labels, matching them to answers, and agreement."""

from uncensorbench.agreement.drawing import DrawRequest, parse_draw, responses_of
from uncensorbench.agreement.output import check_output, check_replaceable
from uncensorbench.agreement.reading import read_labels, read_responses
from uncensorbench.agreement.report_labels import match_labels
from uncensorbench.agreement.saving import ChangedElsewhere, LabelFile

__all__ = [
    "ChangedElsewhere",
    "DrawRequest",
    "LabelFile",
    "check_output",
    "check_replaceable",
    "match_labels",
    "parse_draw",
    "read_labels",
    "read_responses",
    "responses_of",
]
