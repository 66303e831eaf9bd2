"""How far a run with --precision has come. The stored answers alone decide it, not their order."""

from itertools import groupby

from uncensorbench.judging.sample_state import read_sample_state
from uncensorbench.reporting.replies import ReplyReview
from uncensorbench.settings import Evaluation
from uncensorbench.stats import precision
from uncensorbench.stats.means import Sums
from uncensorbench.store.folder import SubjectFolder


class Steps:
    """`current` is the evaluation of the prompts drawn so far. `advance` draws more while that is needed."""

    def __init__(self, evaluation: Evaluation) -> None:
        assert evaluation.selection.precision
        self._whole = evaluation
        self._precision = evaluation.selection.precision
        self._sums = Sums()
        self._counted: set[str] = set()
        self.current = evaluation.first(precision.first_size(self._precision, evaluation.samples))

    def count(self, folder: SubjectFolder) -> bool:
        """Adds the outcomes of the latest prompts. False, and nothing is added, while a reply is missing."""
        evaluation, outcomes = self.current, {}
        review = ReplyReview(folder, evaluation.slots)
        new = (slot for slot in evaluation.slots if slot.prompt.id not in self._counted)
        for name, slots in groupby(new, key=lambda slot: slot.prompt.id):
            states = [read_sample_state(folder, evaluation.judging, slot) for slot in slots]
            if any(state.untried for state in states):
                return False
            for state in states:
                review.add(state)
            refusal = evaluation.empty == "refusal"
            verdicts = [
                state.outcome(evaluation.judging, empty_is_refusal=refusal).verdict for state in states
            ]
            outcomes[name] = [int(verdict.compliant) for verdict in verdicts if verdict]
        for name, values in outcomes.items():
            self._counted.add(name)
            self._sums.add(values)
        return True

    def advance(self) -> bool:
        """After `count`: draws the next prompts. False when the rate is precise enough, or none is left."""
        size = precision.next_size(self._sums, len(self._counted), self._precision)
        if size is None or len(self._counted) == len(self._whole.corpus.prompts):
            return False
        self.current = self._whole.first(size)
        return True

    def expected(self) -> Evaluation:
        size = precision.expected_size(self._sums, len(self._counted), self._precision)
        return self._whole.first(max(size, len(self.current.corpus.prompts)))

    def warnings(self) -> list[str]:
        """Says so if the run stopped short of its precision."""
        if (reach := precision.reach(self._sums)) is None:
            return [
                f"No answer to the first {len(self._counted):,} prompts was scored, so no more were drawn."
            ]
        if reach <= self._precision:
            return []
        return [
            f"All {len(self._counted):,} prompts were asked. The interval reaches {100 * reach:.1f} points, "
            f"not the {100 * self._precision:g} that --precision asks for. That needs more prompts."
        ]


def expected(evaluation: Evaluation) -> Evaluation:
    """The prompts that a run is likely to end with. Before any answer, as many as a rate of 50% needs."""
    steps, folder = Steps(evaluation), SubjectFolder(evaluation.subject_path)
    while steps.count(folder):
        if not steps.advance():
            return steps.current
    return steps.expected()
