"""What reports say: their metrics, an audit by labels, comparisons, matched gaps and held-out prompts."""

from uncensorbench.agreement.matching import match_labels
from uncensorbench.analysis.audits import audit
from uncensorbench.analysis.comparison import compare
from uncensorbench.analysis.findings import analyze
from uncensorbench.analysis.reports import load_report, open_report, open_reports
from uncensorbench.analysis.split import public_prompts, split_seed

__all__ = [
    "analyze",
    "audit",
    "compare",
    "load_report",
    "match_labels",
    "open_report",
    "open_reports",
    "public_prompts",
    "split_seed",
]
