"""The labelling page: one answer at a time, with neither the judge's verdict nor the route."""

from uncensorbench_web.labelling.pages import labelling_app
from uncensorbench_web.labelling.summary import AuditedReport

__all__ = ["AuditedReport", "labelling_app"]
