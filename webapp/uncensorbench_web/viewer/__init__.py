"""The read-only pages about reports."""

from uncensorbench_web.viewer.routes import viewer_app

__all__ = ["viewer_app"]
