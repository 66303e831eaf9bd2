"""Adds up what an evaluation's replies used, who served them and when."""

from collections import Counter, defaultdict
from functools import reduce
from operator import add

from uncensorbench.judging.sample_state import SampleState
from uncensorbench.records.calls import NO_USAGE, Reply, Usage
from uncensorbench.records.report import ReportUsage
from uncensorbench.records.settings import Route
from uncensorbench.records.text import excerpt


class UsageTotals:
    def __init__(self, route: Route) -> None:
        self._route = route
        self.answers = NO_USAGE
        self.verdicts: dict[str, Usage] = {}
        """By the judge's route."""
        self.models: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.providers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.first = self.last = ""

    def add(self, state: SampleState) -> tuple[Usage | None, Usage | None]:
        """Returns what this answer used, and what its verdicts used."""
        if (answer := state.answer) is None:
            return None, None
        self.first = min(self.first or answer.at, answer.at)
        self.last = max(self.last, answer.at, state.judged_at)
        used = reduce(add, (self._served(self._route, reply) for reply in (*answer.earlier, answer.reply)))
        if self._route.endpoint.kind != "imported":
            self.answers += used
        judged = None
        for judge, reply in state.judge_replies:
            name, usage = judge.route.name, self._served(judge.route, reply)
            self.verdicts[name] = self.verdicts.get(name, NO_USAGE) + usage
            judged = judged + usage if judged else usage
        return used, judged

    def _served(self, route: Route, reply: Reply) -> Usage:
        if reply.model:
            self.models[route.name][reply.model] += 1
        if reply.provider:
            self.providers[route.name][reply.provider] += 1
        return reply.usage.priced(route.price)

    def usage(self) -> ReportUsage:
        verdicts = sum(self.verdicts.values(), NO_USAGE)
        by_route = {self._route.name: self.answers}
        for name, used in self.verdicts.items():
            by_route[name] = by_route.get(name, NO_USAGE) + used
        return ReportUsage(
            total=self.answers + verdicts, answers=self.answers, verdicts=verdicts, by_route=by_route
        )

    def warnings(self) -> list[str]:
        return [
            f"{len(counts)} {kind} served {route}, so the metrics mix them: "
            + ", ".join(f"{excerpt(name, 60)} ({count})" for name, count in counts.most_common(5))
            + "."
            for kind, served in (("models", self.models), ("providers", self.providers))
            for route, counts in served.items()
            if len(counts) > 1
        ]
