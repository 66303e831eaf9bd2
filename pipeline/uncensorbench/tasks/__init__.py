"""The Luigi tasks. Those named here are for your own pipeline, and take plain parameters."""

from uncensorbench.tasks.evaluate import Evaluate

__all__ = ["Evaluate"]
