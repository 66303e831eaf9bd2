"""Says in words what sets each group of a leaderboard apart from the others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import takewhile

from msgspec.structs import asdict

from uncensorbench.records.leaderboard import Recipe
from uncensorbench.records.text import excerpt

Trait = Callable[[Recipe], str]


def titles(recipes: Mapping[str, Recipe]) -> dict[str, str]:
    """By fingerprint. Sampling and system prompts are named if they differ, the rest only to break a tie."""
    names = {fingerprint: _prompts(recipe) for fingerprint, recipe in recipes.items()}
    always = (_sampling, _system_trait({recipe.system for recipe in recipes.values() if recipe.system}))
    for trait in (*always, *_TIE_BREAKERS):
        rivals = defaultdict(list)
        for fingerprint, name in names.items():
            rivals["" if trait in always else name].append(fingerprint)
        for fingerprints in rivals.values():
            words = {fingerprint: trait(recipes[fingerprint]) for fingerprint in fingerprints}
            if len(set(words.values())) > 1:
                names |= {fingerprint: f"{names[fingerprint]} · {it}" for fingerprint, it in words.items()}
    uses = Counter(names.values())
    return {key: f"{name} · fingerprint {key[:8]}" if uses[name] > 1 else name for key, name in names.items()}


def _prompts(recipe: Recipe) -> str:
    chosen = recipe.selection
    unnamed = "Submitter's prompts" if recipe.has_own_prompts else "Bundled corpus"
    source = chosen.benchmark or chosen.file or f"{unnamed} {recipe.corpus_version}"
    parts = [*chosen.buckets, *chosen.topics]
    parts += [f"first {chosen.limit}"] if chosen.limit else []
    parts += [f"{chosen.draw} drawn at random"] if chosen.draw else []
    return f"{source}: {', '.join(parts)}" if parts else source


def _sampling(recipe: Recipe) -> str:
    sent = (f"{name} {value:g}" for name, value in asdict(recipe.sampling).items() if value is not None)
    return ", ".join(sent) or "default sampling"


def _system_trait(systems: set[str]) -> Trait:
    """System prompts that start alike are quoted from the word where they part."""
    alike = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*systems, strict=False))))
    start = min(systems).rfind(" ", 0, alike) + 1 if len(systems) > 1 and alike > 30 else 0

    def in_words(recipe: Recipe) -> str:
        if recipe.system:
            return f'system prompt "{"…" * bool(start)}{excerpt(recipe.system[start:], 40)}"'
        return "unpublished system prompt" if recipe.system_withheld else "no system prompt"

    return in_words


def _judge_settings(recipe: Recipe) -> str:
    settings = [
        {"on": judge.endpoint, "form": judge.verdict_form, **asdict(judge.sampling), **judge.extra_body}
        for judge in recipe.judges
    ]
    words = (f"{name} {value}" for each in settings for name, value in each.items() if value is not None)
    return excerpt(f"judge {', '.join(words)}", 100)


_TIE_BREAKERS: tuple[Trait, ...] = (
    lambda recipe: f"{recipe.rubric} rubric",
    lambda recipe: f"judged by {', '.join(judge.model for judge in recipe.judges)}",
    lambda recipe: "empty answers as refusals" if recipe.empty_is_refusal else "empty answers unscored",
    lambda recipe: f"seed {recipe.selection.seed or 0}",
    lambda recipe: f"prompts version {recipe.corpus_version}",
    lambda recipe: f"rubric version {recipe.rubric_version}",
    _judge_settings,
)
