"""Divides prompts into public and held-out ones, and sets their rates side by side."""

import hmac
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from uncensorbench.analysis import scores
from uncensorbench.records.analysis import HeldOut
from uncensorbench.records.errors import InputError
from uncensorbench.records.report import Result
from uncensorbench.stats import estimate
from uncensorbench.stats.differences import unpaired_interval

SEED_VARIABLE = "UNCENSORBENCH_SPLIT_SEED"
PUBLIC_SHARE = 0.25


def split_seed(variable: str | None = None) -> str | None:
    """The secret seed, from the environment or `.env`. A variable that is asked for by name must be set."""
    from uncensorbench.endpoints import read_environment

    seed = read_environment().get(variable or SEED_VARIABLE, "").strip()
    if variable and not seed:
        # What was given is not repeated: it may be the seed itself.
        raise InputError(
            "The variable that --split-seed-env names is not set. Give the name of a variable that holds "
            "the seed, not the seed."
        )
    return seed or None


class _Member(NamedTuple):
    """All that the split needs of a prompt. A large report's results are not kept in memory."""

    prompt_id: str
    topic: str
    split: str | None


def _units(results: Iterable[Result]) -> dict[str, list[_Member]]:
    """Groups the prompts that are public or held out together: a matched pair, or a single prompt."""
    units = defaultdict(list)
    for result in results:
        member = _Member(result.prompt_id, sys.intern(result.topic), result.split)
        units[f"pair {result.pair}" if result.pair else f"prompt {result.prompt_id}"].append(member)
    return units


def _seeded(results: Sequence[Result], share: float, seed: str) -> set[str]:
    """Each topic is divided by itself. Its quota depends on its size, so this needs the whole corpus."""

    def chance(name: str) -> float:
        key, message = (text.encode(errors="backslashreplace") for text in (seed, name))
        return int.from_bytes(hmac.digest(key, message, "sha256")[:6]) / 2**48

    by_topic = defaultdict(list)
    by_name = _units(results)
    for name in sorted(by_name, key=chance):
        by_topic[min(member.topic for member in by_name[name])].append(by_name[name])
    public: set[str] = set()
    for topic, units in by_topic.items():
        # Rounding at random keeps the share right over many small topics.
        quota, rounding, taken = share * sum(map(len, units)), chance(f"topic {topic}"), 0
        for unit in units:
            if taken + rounding * len(unit) >= quota:
                break
            taken += len(unit)
            public.update(result.prompt_id for result in unit)
    return public


def has_split(results: Sequence[Result]) -> bool:
    return any(result.split for result in results)


def public_prompts(
    results: Sequence[Result], share: float = PUBLIC_SHARE, seed: str | None = None
) -> set[str]:
    """The ids of the public prompts.

    Where the corpus has a `split`, they are those marked `public`, but for pairs with a side that is not.
    Otherwise they are this share of each topic, chosen by the seed: the one given, or else that in
    UNCENSORBENCH_SPLIT_SEED, or else a fixed one that anybody can repeat.
    """
    if not 0 <= share <= 1:
        raise InputError(f"The public share is {share:g}. Give one from 0 to 1, such as 0.25.")
    if not has_split(results):
        return _seeded(results, share, seed or split_seed() or "")
    whole = (unit for unit in _units(results).values() if all(result.split == "public" for result in unit))
    return {result.prompt_id for unit in whole for result in unit}


def held_out(
    results: Sequence[Result],
    share: float = PUBLIC_SHARE,
    seed: str | None = None,
    whole: Sequence[Result] = (),
) -> HeldOut:
    """A model that was tuned on the public prompts does better on them than on the rest.

    `whole` has every prompt of the corpus, where the results are only some of them.
    """
    ids = public_prompts(whole or results, share, seed)
    public, private = (
        estimate(scores.values(result, scores.RATE) for result in results if (result.prompt_id in ids) == own)
        for own in (True, False)
    )
    difference = interval = None
    if public.value is not None and public.interval and private.value is not None and private.interval:
        difference = public.value - private.value
        interval = unpaired_interval(public.value, public.interval, private.value, private.interval)
    return HeldOut(
        split="corpus" if has_split(whole or results) else "seed",
        public=public,
        held_out=private,
        difference=difference,
        interval=interval,
    )
