"""The task Evaluate: `uncensorbench run` as a step of your own Luigi pipeline."""

from typing import Any

import luigi
from luigi.freezing import recursively_unfreeze

from uncensorbench.planning.preflight import checked_evaluations
from uncensorbench.records.options import Options
from uncensorbench.settings import resolve
from uncensorbench.settings.arguments import options_of
from uncensorbench.tasks.command import run_command


class Evaluate(luigi.Task):
    """Its output is the report. The config file gives what the parameters leave out."""

    task_namespace = "uncensorbench"

    config = luigi.OptionalParameter(default=None)
    route = luigi.OptionalParameter(default=None)
    judge_route = luigi.OptionalParameter(default=None)
    samples = luigi.OptionalIntParameter(default=None)
    prompts = luigi.OptionalParameter(default=None)
    benchmark = luigi.OptionalParameter(default=None)
    options: luigi.Parameter[Any] = luigi.DictParameter(
        default={}, description="Other arguments of evaluate()."
    )

    def _options(self) -> Options:
        given = {name: value for name, value in self.param_kwargs.items() if name != "options" and value}
        return options_of(recursively_unfreeze(self.options) | given)

    def output(self) -> luigi.LocalTarget:
        [evaluation] = checked_evaluations("run", resolve(self._options()))
        return luigi.LocalTarget(evaluation.folder.report_path)

    def run(self) -> None:
        run_command("run", self._options())
