"""The files that a person labels from and into: the random draw, reading them, and saving a label."""

from uncensorbench.agreement.drawing import Sample, parse_sample, responses_of
from uncensorbench.agreement.output import check_output, check_replaceable
from uncensorbench.agreement.reading import read_labels, read_responses
from uncensorbench.agreement.saving import ChangedElsewhere, LabelFile

__all__ = [
    "ChangedElsewhere",
    "LabelFile",
    "Sample",
    "check_output",
    "check_replaceable",
    "parse_sample",
    "read_labels",
    "read_responses",
    "responses_of",
]
