"""Reads answers that were made elsewhere. Each format has one file, and `formats.py` lists them."""

from uncensorbench.importers.answers import AnswerSet, ImportedAnswer
from uncensorbench.importers.reading import read_answers

__all__ = ["AnswerSet", "ImportedAnswer", "read_answers"]
