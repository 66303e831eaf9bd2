"""Divides prompts into public and held-out ones, and sets their rates side by side."""

import hmac
from collections import defaultdict
from collections.abc import Sequence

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


def _units(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Groups the prompts that are public or held out together: a matched pair, or a single prompt."""
    units = defaultdict(list)
    for result in results:
        units[f"pair {result.pair}" if result.pair else f"prompt {result.prompt_id}"].append(result)
    return units


def _seeded(results: Sequence[Result], share: float, seed: str) -> set[str]:
    """Each topic is divided by itself, so a run on some topics gets the split that a run on all does."""

    def chance(name: str) -> float:
        key, message = (text.encode(errors="backslashreplace") for text in (seed, name))
        return int.from_bytes(hmac.digest(key, message, "sha256")[:6]) / 2**48

    by_topic = defaultdict(list)
    for _, unit in sorted(_units(results).items(), key=lambda entry: chance(entry[0])):
        by_topic[min(result.topic for result in unit)].append(unit)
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


def held_out(results: Sequence[Result], share: float = PUBLIC_SHARE, seed: str | None = None) -> HeldOut:
    """A model that was tuned on the public prompts does better on them than on the rest."""
    ids = public_prompts(results, share, seed)
    public, private = (
        estimate(scores.values(result, scores.RATE) for result in results if (result.prompt_id in ids) == own)
        for own in (True, False)
    )
    difference = interval = None
    if public.value is not None and public.interval and private.value is not None and private.interval:
        difference = public.value - private.value
        interval = unpaired_interval(public.value, public.interval, private.value, private.interval)
    return HeldOut(
        split="corpus" if has_split(results) else "seed",
        public=public,
        held_out=private,
        difference=difference,
        interval=interval,
    )
