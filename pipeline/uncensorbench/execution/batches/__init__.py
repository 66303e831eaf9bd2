"""Judges on a batch API: their jobs live under `runs/`, and none is ever submitted twice."""

from uncensorbench.execution.batches.judge import check_no_open_batch, judge_in_batches
from uncensorbench.execution.batches.parts import Prepared, prepare

__all__ = ["Prepared", "check_no_open_batch", "judge_in_batches", "prepare"]
