"""What a run would buy, and roughly what that would cost. It sends nothing and writes nothing."""

from collections import defaultdict
from pathlib import Path

from uncensorbench import judging
from uncensorbench.execution.batches.records import BatchRecords
from uncensorbench.execution.estimates import ANSWER_TOKENS, VERDICT_TOKENS, guess_usage, scaled
from uncensorbench.execution.generate_answer import answer_request, is_wanted
from uncensorbench.judging.sample_state import read_sample_state
from uncensorbench.planning.notices import announce_moved
from uncensorbench.planning.usage import UsageTotals
from uncensorbench.records.calls import NO_USAGE, Usage
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Options
from uncensorbench.records.progress import NO_CALLS, Forecast, Plan
from uncensorbench.settings import Evaluation, resolve
from uncensorbench.store.evaluations import REPORT
from uncensorbench.store.folder import SubjectFolder


class _Planner:
    """A line of a batch under way is paid for, and so done."""

    def __init__(self) -> None:
        self.answers = self.verdicts = NO_CALLS
        self.spent: defaultdict[str, Usage] = defaultdict(lambda: NO_USAGE)
        self.to_buy: defaultdict[str, Usage] = defaultdict(lambda: NO_USAGE)

    def add(self, evaluation: Evaluation) -> None:
        folder, judged = SubjectFolder(evaluation.subject_path), evaluation.judging
        route, totals = evaluation.subject.route, UsageTotals(evaluation.subject.route)
        submitted = {
            (judge.name, line.stem, line.sample)
            for judged_in, judge in judged.paid.items()
            for record in BatchRecords(folder, judged_in).open()
            for line in record.lines.values()
        }
        answers = NO_USAGE
        verdicts: defaultdict[str, Usage] = defaultdict(lambda: NO_USAGE)
        for slot in evaluation.slots:
            state = read_sample_state(folder, judged, slot)
            totals.add(state)
            wanted = is_wanted(state.answer, evaluation.empty)
            self.answers = self.answers.plus(done=not wanted, to_buy=wanted)
            unjudged_by = list(judged.paid.values()) if wanted else state.unjudged_by
            unsent = [j for j in unjudged_by if (j.name, slot.stem, slot.sample) not in submitted]
            paid = len(state.verdicts) + len(unjudged_by) - len(unsent)
            self.verdicts = self.verdicts.plus(done=paid, to_buy=len(unsent))
            text = "" if state.answer is None else state.answer.reply.text
            unwritten = 0
            if wanted:
                guess = guess_usage(route, answer_request(evaluation.subject, slot.prompt), ANSWER_TOKENS)
                answers += guess
                unwritten = guess.completion_tokens
            for judge in unsent:
                request = judging.verdict_request(judged.rubric, judge, slot.prompt, text)
                verdicts[judge.route.name] += guess_usage(judge.route, request, VERDICT_TOKENS, unwritten)
        self._forecast(route.name, totals.answers, answers)
        for name in dict.fromkeys(judge.route.name for judge in judged.paid.values()):
            self._forecast(name, totals.verdicts.get(name, NO_USAGE), verdicts[name])

    def _forecast(self, name: str, spent: Usage, guess: Usage) -> None:
        """The mean of the calls already made is better than any guess."""
        self.spent[name] += spent
        self.to_buy[name] += scaled(spent, guess.calls) if spent.tokens and guess.calls else guess


def plan(options: Options) -> Plan:
    planner = _Planner()
    for evaluation in resolve(options).evaluations():
        announce_moved(evaluation)
        planner.add(evaluation)
    return Plan(
        answers=planner.answers,
        verdicts=planner.verdicts,
        cost=sum(planner.to_buy.values(), NO_USAGE).cost,
        by_route={
            name: Forecast(spent=spent, to_buy=planner.to_buy[name]) for name, spent in planner.spent.items()
        },
    )


def report_paths(options: Options) -> list[Path]:
    """The report of each route that the flags and the config name."""
    paths = []
    for evaluation in resolve(options).evaluations():
        paths.append(evaluation.path / REPORT)
        if not paths[-1].is_file():
            raise InputError(
                f"{evaluation.subject.route.name} has no report with these settings. "
                "Make one with `run` or `judge`, or name one with --report."
            )
    return paths
