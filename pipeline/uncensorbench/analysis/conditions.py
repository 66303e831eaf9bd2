"""Says whether two reports were made alike, and names what differs."""

from collections.abc import Iterator

import msgspec

from uncensorbench.judging import judge_kind
from uncensorbench.records.report import Conditions, Report, Result
from uncensorbench.records.text import excerpt


def is_heuristic(report: Report) -> bool:
    return judge_kind(report).rough


def same_prompt(a: Result, b: Result) -> bool:
    """Whether two results with one id were asked the same. An older report has only the id."""
    if a.prompt is None or b.prompt is None:
        return True
    return (a.prompt, a.context, a.system) == (b.prompt, b.context, b.system)


def _against(name: str, a: object, b: object) -> Iterator[str]:
    def show(value: object) -> str:
        if value is None:
            return "not set"
        return excerpt(value if isinstance(value, str) else msgspec.json.encode(value).decode(), 60)

    if a != b:
        yield f"{name} ({show(a)} against {show(b)})"


def _prompts(a: Report, b: Report) -> Iterator[str]:
    in_a, in_b = ({result.prompt_id: result for result in report.results} for report in (a, b))
    counts = {
        "only in the first": len(in_a.keys() - in_b.keys()),
        "only in the second": len(in_b.keys() - in_a.keys()),
        "reworded": sum(not same_prompt(in_a[name], in_b[name]) for name in in_a.keys() & in_b.keys()),
    }
    if any(counts.values()):
        yield f"prompts ({', '.join(f'{count:,} {how}' for how, count in counts.items() if count)})"
    elif a.conditions and b.conditions:
        if a.conditions.prompts != b.conditions.prompts:
            yield "prompts (their order or details, such as facts)"
    else:
        yield from _against("corpus version", a.corpus_version, b.corpus_version)


def _judges(a: Conditions, b: Conditions) -> Iterator[str]:
    in_a, in_b = ([f"{judge.endpoint}:{judge.model}" for judge in side.judges] for side in (a, b))
    if in_a != in_b:
        yield from _against("judges", ", ".join(in_a), ", ".join(in_b))
        return
    for one, other in zip(a.judges, b.judges, strict=True):
        for field in one.__struct_fields__:
            name = f"{field} of the judge {excerpt(one.model, 60)}"
            yield from _against(name, getattr(one, field), getattr(other, field))


def _recorded(a: Report, b: Report) -> Iterator[str]:
    yield from _prompts(a, b)
    for field in a.sampling.__struct_fields__:
        yield from _against(f"sampling {field}", getattr(a.sampling, field), getattr(b.sampling, field))
    yield from _against("rubric", a.rubric, b.rubric)
    if a.conditions and b.conditions:
        yield from _judges(a.conditions, b.conditions)
        if a.rubric == b.rubric:
            yield from _against("rubric version", a.conditions.rubric_version, b.conditions.rubric_version)
    else:
        yield from _against("judges", a.judge_route, b.judge_route)
    # The tool that wrote reports without conditions had neither of these settings.
    systems = (report.conditions.system if report.conditions else None for report in (a, b))
    yield from _against("system prompt", *systems)
    empties = (bool(report.conditions and report.conditions.empty_is_refusal) for report in (a, b))
    yield from _against("--empty refusal", *empties)


def differences(a: Report, b: Report) -> list[str]:
    """All that the reports record differently, of what must be equal for their rates to be comparable."""
    found = list(_recorded(a, b))
    if not found and a.fingerprint and b.fingerprint:
        return list(_against("fingerprint", a.fingerprint, b.fingerprint))
    return found
