"""The Luigi tasks. Those named here are for your own pipeline, and take plain parameters.

Every run imports them all, so a task imports what only it needs when it runs.
"""

from uncensorbench.tasks.compute_agreement import ComputeAgreement
from uncensorbench.tasks.evaluate import Evaluate
from uncensorbench.tasks.extract_responses import ExtractResponses
from uncensorbench.tasks.study import Study
from uncensorbench.tasks.submit import Submit

__all__ = ["ComputeAgreement", "Evaluate", "ExtractResponses", "Study", "Submit"]
