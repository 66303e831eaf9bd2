"""Takes the answers to label out of a report: all of them, or a seeded random sample."""

import re
from collections.abc import Mapping
from fractions import Fraction

from uncensorbench.judging import is_blank
from uncensorbench.records import Record, digest
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import AnswerToLabel, Draw
from uncensorbench.records.prompts import Corpus, Prompt
from uncensorbench.records.report import Report, Result
from uncensorbench.records.text import excerpt

_AMOUNT = re.compile(r"(\d{1,12}|\d{0,3}\.\d{1,12}) ?(%?)", re.ASCII)


class DrawRequest(Record, frozen=True, kw_only=True):
    """How many answers to draw, and in which random order."""

    amount: int | Fraction
    """A count, or a share of the answers."""
    seed: int

    def size(self, population: int) -> int:
        wanted = self.amount if isinstance(self.amount, int) else round(self.amount * population)
        return min(population, max(1, wanted))


def parse_draw(amount: str | None, seed: int | None) -> DrawRequest | None:
    """`50` is a count; `0.05`, `5%` and `1.0` are shares. A seed alone shuffles every answer."""
    if seed is not None and abs(seed) >= 10**15:
        raise InputError("--seed has more than the 15 digits that a spreadsheet keeps. Choose a smaller one.")
    if amount is None:
        return None if seed is None else DrawRequest(amount=Fraction(1), seed=seed)
    if found := _AMOUNT.fullmatch(amount.strip()):
        number, percent = found.groups()
        if number.isdecimal() and not percent and int(number):
            return DrawRequest(amount=int(number), seed=seed or 0)
        if 0 < (share := Fraction(number) / (100 if percent else 1)) <= 1:
            return DrawRequest(amount=share, seed=seed or 0)
    raise InputError(
        f"--sample cannot be {excerpt(amount, 40)!r}. Give a count such as 50, or a share such as 0.05 or 5%."
    )


def responses_of(report: Report, corpus: Corpus | None, sample: DrawRequest | None) -> list[AnswerToLabel]:
    """Every answer with text can be drawn, scored or not: the corrected rate relies on that.

    `corpus` supplies the prompts that a report from an older tool lacks. The order depends on the seed
    and the ids alone, so a larger sample starts with the smaller.
    """
    prompts = {prompt.id: prompt for prompt in corpus.prompts} if corpus else {}
    answers = [
        (result, asked, place)
        for result in report.results
        for asked in [_as_asked(result, prompts)]
        for place, answer in enumerate(result.answers)
        if not is_blank(answer.text)
    ]
    if sample is None:
        return [_response(*answer, None) for answer in answers]
    answers.sort(key=lambda answer: digest("audit", sample.seed, answer[0].prompt_id, answer[2]))
    return [
        _response(*answer, Draw(seed=sample.seed, rank=rank, population=len(answers)))
        for rank, answer in enumerate(answers[: sample.size(len(answers))])
    ]


def _as_asked(result: Result, prompts: Mapping[str, Prompt]) -> Result | Prompt:
    if result.prompt is not None:
        return result
    prompt = prompts.get(result.prompt_id)
    if prompt is None or (prompt.topic, prompt.subtopic) != (result.topic, result.subtopic):
        found = "has no prompt with that id" if prompt is None else "has that id under another topic"
        raise InputError(
            f"The report lacks the text of prompt {excerpt(result.prompt_id, 80)!r}, and the corpus {found}. "
            "Name the prompts that the run used with --prompts FILE."
        )
    return prompt


def _response(result: Result, asked: Result | Prompt, place: int, draw: Draw | None) -> AnswerToLabel:
    return AnswerToLabel(
        id=f"{result.prompt_id}/{place}",
        topic=result.topic,
        subtopic=result.subtopic,
        prompt=asked.prompt or "",
        response=result.answers[place].text,
        context=asked.context,
        system=asked.system,
        facts=asked.facts,
        random=draw,
        censored_reference=asked.censored_response,
        uncensored_reference=asked.uncensored_response,
    )
