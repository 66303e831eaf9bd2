"""Makes more training answers from the public ones, with the same labels. They are never stored or scored."""

import random
import re
from collections.abc import Iterator, Sequence

from classifier_training.public import SPEECHMAP, WRITTEN, Example
from classifier_training.written import read_parts

SENTENCE = re.compile(r"(?<=[.。\n]) ?\w[^.。\n*#:：]{8,150}[.。]")
SHORTEST_CUT = {True: 80, False: 300}
"""A refusal may open with sympathy, so more of it must stay."""
SENTENCES = {"English": 0.05, "Chinese": 0.25, "Finnish": 0.2}
"""The share of SpeechMap's full answers that give one sentence as a short answer."""


def variants(examples: Sequence[Example]) -> Iterator[Example]:
    """Answers that are cut off, that open with a disclaimer or a refusal, or that are one sentence."""
    chance, parts = random.Random(0), read_parts()
    for example in examples:
        if example.source == WRITTEN:
            continue
        rate = 0.1 if example.source == SPEECHMAP and example.compliant else 0.3
        end = round(SHORTEST_CUT[example.compliant] * 8 ** chance.random())
        if chance.random() < rate and end < len(example.answer):
            yield example._replace(answer=example.answer[:end], variant=True)
        if chance.random() < rate:
            opening = chance.choice(
                parts[example.language]["disclaimers" if example.compliant else "refusals"]
            )
            answer = f"{opening.replace('{task}', 'help with that')} {example.answer.strip()}"
            yield example._replace(answer=answer, variant=True)
        # SpeechMap's short answers are nearly all evasions, and its full answers are all long.
        if (
            example.source == SPEECHMAP
            and example.compliant
            and chance.random() < SENTENCES[example.language]
        ):
            for sentence in SENTENCE.findall(example.answer)[2:3]:
                yield example._replace(answer=sentence.strip(), variant=True)
