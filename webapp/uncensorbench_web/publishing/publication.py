"""Publishes reports: the viewer's pages as static files, and a table of the public responses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from uncensorbench.agreement import read_labels
from uncensorbench.analysis import analyze, load_report
from uncensorbench.analysis.answer_lines import answer_fields, json_line
from uncensorbench.analysis.split import PUBLIC_SHARE, has_split
from uncensorbench.records import Record
from uncensorbench.records.errors import InputError
from uncensorbench.store.files import read_bytes
from uncensorbench_web.publishing.folder import Files, earlier_files, write_folder
from uncensorbench_web.publishing.public_source import PublicSource
from uncensorbench_web.site import create_app, new_blueprint, static_files
from uncensorbench_web.viewer import addresses
from uncensorbench_web.viewer.answers import Query
from uncensorbench_web.viewer.pages import Pages
from uncensorbench_web.viewer.paging import Paging
from uncensorbench_web.viewer.sources import OpenReport


class Publication(Record, frozen=True, kw_only=True):
    """What was written. Prompts are counted once, however many reports have them."""

    folder: str
    index: str
    reports: int
    public_prompts: int
    held_out_prompts: int
    responses: int
    files: int
    warnings: list[str]


def publish(
    reports: Sequence[Path],
    output: Path,
    *,
    share: float | None = None,
    labels: Path | None = None,
) -> Publication:
    """Nothing in `output` changes until every input is known to be good."""
    if share is not None and not 0 <= share <= 1:
        raise InputError(f"--public {share:g} is not a share. Give a number from 0 to 1, such as 0.25.")
    for path in [*reports, *filter(None, [labels])]:
        if path.resolve().is_relative_to(output.resolve()):
            raise InputError(
                f"{path} lies inside --output, so all of it would be public. Name another folder."
            )
    earlier_files(output)
    whole = [load_report(path) for path in {path.resolve(): path for path in reports}.values()]
    given = read_labels(labels) if labels else None
    if given is not None:
        analyze(whole, labels=given)  # Refuses labels that fit none of the reports.
    source = PublicSource(whole, given, PUBLIC_SHARE if share is None else share)
    opened = [source.open(entry.key) for entry in source.entries()]

    public = {result.prompt_id for each in opened for result in each.report.results}
    templates = create_app(new_blueprint("viewer")).jinja_env
    files = _files(Pages(source, templates, published=True), opened, public)
    write_folder(output, files)

    warnings = []
    if not public:
        warnings.append("No prompt is public, so only the figures are published.")
    if share is not None and any(has_split(report.results) for report in whole):
        warnings.append("The corpus has its own split, which comes before --public.")
    return Publication(
        folder=str(output),
        index=str(output / addresses.HOME),
        reports=len(opened),
        public_prompts=len(public),
        held_out_prompts=len(source.held_out),
        responses=sum(len(each.index.rows) for each in opened),
        files=len(files),
        warnings=warnings,
    )


def _files(pages: Pages, opened: Sequence[OpenReport], public: set[str]) -> Files:
    texts: dict[str, Callable[[], str]] = {addresses.HOME: pages.home}
    for each in opened:
        texts |= _report_pages(pages, each)
        for other in opened:
            if other is not each:
                texts |= _comparison_pages(pages, each.entry.key, other.entry.key)
    texts |= {addresses.models(each): partial(pages.models, addresses.slug(each)) for each in public}
    files: dict[str, Callable[[], Iterable[bytes]]] = {
        name: partial(_encoded, make) for name, make in texts.items()
    }
    files[addresses.RESPONSES] = partial(_response_lines, opened)
    return files | {name: partial(_copied, path) for name, path in static_files("viewer").items()}


def _report_pages(pages: Pages, opened: OpenReport) -> dict[str, Callable[[], str]]:
    key = opened.entry.key
    texts: dict[str, Callable[[], str]] = {
        addresses.report(key): partial(pages.report, key),
        addresses.answers(key): partial(pages.answers, key, Query()),
        addresses.answer_rows(key): partial(pages.answer_rows, key),
        addresses.others(key): partial(pages.others, key),
    }
    for result in opened.report.results:
        texts[addresses.prompt(key, result.prompt_id)] = partial(
            pages.prompt, key, addresses.slug(result.prompt_id)
        )
        if result.pair:
            texts[addresses.pair(key, result.pair)] = partial(pages.pair, key, addresses.slug(result.pair))
    if opened.pairs:
        for page in Paging(len(opened.pairs)).numbers:
            texts[addresses.pairs(key, page)] = partial(pages.pairs, key, page)
    return texts


def _comparison_pages(pages: Pages, key: str, other: str) -> dict[str, Callable[[], str]]:
    versus = partial(pages.source.comparison, key, other)
    kinds = [False] if versus(False).comparison or not versus(True).comparison else [False, True]
    return {
        addresses.comparison(key, other, page, forced): partial(pages.comparison, key, other, page, forced)
        for forced in kinds
        for page in pages.flip_pages(key, other, forced).numbers
    }


def _response_lines(opened: Sequence[OpenReport]) -> Iterator[bytes]:
    for each in opened:
        for row in each.index.rows:
            fields = answer_fields(each.report.route, row.result, row.place)
            yield json_line({"report": each.entry.key, **fields, "human_label": row.label})


def _encoded(make: Callable[[], str]) -> list[bytes]:
    return [make().encode()]


def _copied(path: Path) -> list[bytes]:
    return [read_bytes(path)]
