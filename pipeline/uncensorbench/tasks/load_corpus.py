"""The task LoadCorpus: fixes an evaluation's prompts in its folder."""

import luigi

from uncensorbench.records.artifacts import StoredCorpus
from uncensorbench.settings import Evaluation
from uncensorbench.store.evaluations import CORPUS
from uncensorbench.store.files import write_json
from uncensorbench.tasks.luigi_build import Stage


class LoadCorpus(Stage):
    folder = luigi.Parameter()

    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__(folder=evaluation.name)
        self.evaluation = evaluation

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.evaluation.path / CORPUS)

    def run(self) -> None:
        write_json(self.evaluation.path / CORPUS, StoredCorpus(corpus=self.evaluation.corpus))
