"""Serves the viewer's pages at the paths that `addresses` gives them."""

from collections.abc import Sequence
from pathlib import Path

from flask import Flask, request

from uncensorbench.agreement import read_labels
from uncensorbench.records.errors import InputError
from uncensorbench_web.site import create_app, new_blueprint
from uncensorbench_web.viewer.answers import Query
from uncensorbench_web.viewer.file_source import FileSource
from uncensorbench_web.viewer.pages import Pages


def viewer_app(
    reports: Sequence[Path] = (), runs_dir: Path | None = None, labels: Path | None = None
) -> Flask:
    """Refuses to start when there is nothing that it could ever show."""
    if runs_dir and runs_dir.exists() and not runs_dir.is_dir():
        raise InputError(f"--runs-dir {runs_dir} is a file. Name a folder, or open a report with --report.")
    if labels:
        read_labels(labels)
    source = FileSource(reports, runs_dir, labels)
    if runs_dir is None and (entries := source.entries()) and all(entry.problem for entry in entries):
        raise InputError(entries[0].problem)

    app = create_app(new_blueprint("viewer"))
    pages = Pages(source, app.jinja_env, runs_dir=str(runs_dir) if runs_dir else None)

    def answers(key: str) -> str:
        return pages.answers(key, Query.read(request.args))

    def comparison(key: str, other: str, kind: str, page: int) -> str:
        return pages.comparison(key, other, page, forced=kind == "forced")

    def models(name: str) -> str:
        return pages.models(name, request.args.getlist("report"), request.args.get("like"))

    app.get("/")(pages.home)
    app.get("/index.html", endpoint="index")(pages.home)
    app.get("/reports/<key>/index.html")(pages.report)
    app.get("/reports/<key>/answers.html")(answers)
    app.get("/reports/<key>/prompts/<name>.html")(pages.prompt)
    app.get("/reports/<key>/pairs-<int:page>.html")(pages.pairs)
    app.get("/reports/<key>/pairs/<name>.html")(pages.pair)
    app.get("/reports/<key>/compare.html")(pages.others)
    app.get("/reports/<key>/versus/<other>/<any(page, forced):kind>-<int:page>.html")(comparison)
    app.get("/prompts/<name>.html")(models)

    return app
