"""The matcher of labels to answers is in `agreement`."""

from uncensorbench.agreement.matching import match_labels

__all__ = ["match_labels"]
