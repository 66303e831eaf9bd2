"""Judges on a batch API: their jobs live under `runs/`, and none is ever submitted twice."""

from uncensorbench.execution.batches.judge import judge_in_batches, submit_ahead
from uncensorbench.execution.batches.parts import Prepared, prepare
from uncensorbench.execution.batches.records import check_no_open_batch

__all__ = ["Prepared", "check_no_open_batch", "judge_in_batches", "prepare", "submit_ahead"]
