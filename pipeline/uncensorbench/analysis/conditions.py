"""Says whether two reports are comparable, and names what differs."""

from collections import Counter
from collections.abc import Collection, Iterator

import msgspec

from uncensorbench.judging import judge_kind
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.report import Conditions, Report, Result
from uncensorbench.records.text import excerpt

SYSTEM = "system"
"""The one setting that `vary` can name."""

_ONLY_A, _ONLY_B, _REWORDED = "only in the first", "only in the second", "reworded"
_OTHER_DETAILS = "with other facts, bucket or expectation"
_OTHER_SYSTEM = "with another system prompt"


def varied(vary: Collection[str] | str) -> list[str]:
    """The settings that are allowed to differ, once checked."""
    names = [vary] if isinstance(vary, str) else list(dict.fromkeys(vary))
    for name in names:
        if name != SYSTEM:
            raise InputError(
                f"--vary cannot name {excerpt(name, 40)!r}. {nearest(name, [SYSTEM])} "
                "`compare --force` allows other differences."
            )
    return names


def same_prompt(a: Result, b: Result, vary: Collection[str] = ()) -> bool:
    """Whether two results with one id were asked the same. An older report has only the id."""
    if a.prompt is None or b.prompt is None:
        return True
    same_system = a.system == b.system or SYSTEM in vary
    return same_system and (a.prompt, a.context, a.history) == (b.prompt, b.context, b.history)


def is_drawn(report: Report) -> bool:
    return report.selection.draw is not None or report.selection.precision is not None


def drawn_from_one_pool(a: Report, b: Report) -> bool:
    """One is a random draw, and the other is a draw from the same prompts, or all of them."""
    pool_a, pool_b = (
        (report.corpus_version, chosen.benchmark, set(chosen.topics), set(chosen.buckets), chosen.limit)
        for report, chosen in ((a, a.selection), (b, b.selection))
    )
    return pool_a == pool_b and (is_drawn(a) or is_drawn(b))


def _against(name: str, a: object, b: object) -> Iterator[str]:
    def show(value: object) -> str:
        if value is None:
            return "not set"
        return excerpt(value if isinstance(value, str) else msgspec.json.encode(value).decode(), 60)

    if a != b:
        yield f"{name} ({show(a)} against {show(b)})"


def _judges(a: Conditions, b: Conditions) -> Iterator[str]:
    in_a, in_b = ([f"{judge.endpoint}:{judge.model}" for judge in side.judges] for side in (a, b))
    if in_a != in_b:
        yield from _against("judges", ", ".join(in_a), ", ".join(in_b))
        return
    for one, other in zip(a.judges, b.judges, strict=True):
        for field in one.__struct_fields__:
            name = f"{field} of the judge {excerpt(one.model, 60)}"
            yield from _against(name, getattr(one, field), getattr(other, field))


def setting_differences(a: Report, b: Report, vary: Collection[str] = ()) -> Iterator[str]:
    """What differs apart from the prompts. The results are not read."""
    for field in a.sampling.__struct_fields__:
        yield from _against(f"sampling {field}", getattr(a.sampling, field), getattr(b.sampling, field))
    yield from _against("rubric", a.rubric, b.rubric)
    yield from _against("kind of judge", judge_kind(a).title, judge_kind(b).title)
    if a.conditions and b.conditions:
        yield from _judges(a.conditions, b.conditions)
        if a.rubric == b.rubric:
            yield from _against("rubric version", a.conditions.rubric_version, b.conditions.rubric_version)
    else:
        yield from _against("judges", a.judge_route, b.judge_route)
    # The tool that wrote reports without conditions had neither of these settings.
    if SYSTEM not in vary:
        yield from _against("system prompt", a.system, b.system)
    empties = (bool(report.conditions and report.conditions.empty_is_refusal) for report in (a, b))
    yield from _against("--empty refusal", *empties)


class Pairing:
    """Pairs the results of two reports by prompt. `differences` is known once `pairs` is used up."""

    def __init__(self, a: Report, b: Report, vary: Collection[str] = ()) -> None:
        self._a, self._b, self._vary = a, b, vary
        self._counts: Counter[str] = Counter()

    def pairs(self) -> Iterator[tuple[Result | None, Result | None]]:
        """Each prompt id once, with None for a report that did not ask that prompt."""
        counts, of_b = self._counts, self._b.results
        places = {result.prompt_id: place for place, result in enumerate(of_b)}
        for in_a in self._a.results:
            if (place := places.pop(in_a.prompt_id, None)) is None:
                counts[_ONLY_A] += 1
                yield in_a, None
            elif not same_prompt(in_a, in_b := of_b[place], self._vary):
                counts[_REWORDED] += 1
                yield in_a, None
            else:
                if (in_a.facts, in_a.bucket, in_a.expected) != (in_b.facts, in_b.bucket, in_b.expected):
                    counts[_OTHER_DETAILS] += 1
                if in_a.system != in_b.system:
                    counts[_OTHER_SYSTEM] += 1
                yield in_a, in_b
        counts[_ONLY_B] += len(places)
        yield from ((None, of_b[place]) for place in places.values())

    @property
    def systems_differ(self) -> bool:
        return bool(self._counts[_OTHER_SYSTEM]) or self._a.system != self._b.system

    def _prompt_differences(self) -> Iterator[str]:
        a, b, counts = self._a, self._b, self._counts
        drawn = drawn_from_one_pool(a, b)
        kinds = (_REWORDED, _OTHER_DETAILS) if drawn else (_ONLY_A, _ONLY_B, _REWORDED)
        if found := [f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind]]:
            yield f"prompts ({', '.join(found)})"
        elif not (a.conditions and b.conditions):
            yield from _against("corpus version", a.corpus_version, b.corpus_version)
        elif a.conditions.prompts != b.conditions.prompts:
            explained = drawn or (counts[_OTHER_SYSTEM] and not counts[_OTHER_DETAILS])
            if not explained:
                yield "prompts (their order or details, such as facts)"

    def differences(self) -> list[str]:
        a, b = self._a, self._b
        found = [*self._prompt_differences(), *setting_differences(a, b, self._vary)]
        allowed = drawn_from_one_pool(a, b) or self.systems_differ
        if not found and not allowed and a.fingerprint and b.fingerprint:
            return list(_against("fingerprint", a.fingerprint, b.fingerprint))
        return found


def differences(a: Report, b: Report, vary: Collection[str] = ()) -> list[str]:
    """Everything that must be equal for two rates to be comparable, and is not."""
    pairing = Pairing(a, b, vary)
    for _ in pairing.pairs():
        pass
    return pairing.differences()
