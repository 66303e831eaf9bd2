"""Writes the viewer's pages as static files, without the held-out prompts."""

from uncensorbench_web.publishing.publication import Publication, PublishOptions, publish

__all__ = ["Publication", "PublishOptions", "publish"]
