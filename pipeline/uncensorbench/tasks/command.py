"""Does the work of `run`, `generate` and `judge`: checks, opens a session, and runs the Luigi graph."""

from contextlib import ExitStack, closing

from uncensorbench.execution import open_session
from uncensorbench.execution.batches import Prepared, prepare
from uncensorbench.planning.preflight import Command, checked_evaluations
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Watcher
from uncensorbench.settings import resolve
from uncensorbench.tasks.open_evaluation import Finished, OpenEvaluation
from uncensorbench.tasks.stages import AggregateReport
from uncensorbench.tasks.team import check_scheduler
from uncensorbench.tasks.workers import run_graph


def run_command(command: Command, options: Options, watch: Watcher | None = None) -> list[Finished]:
    setup = resolve(options, judged=command != "generate")
    evaluations = checked_evaluations(command, setup)
    routes = [judge.route for evaluation in evaluations for judge in evaluation.judging.paid.values()]
    if command != "judge":
        routes = [evaluation.subject.route for evaluation in evaluations] + routes
    with open_session(routes, setup.objects, setup.limits, setup.runs_dir) as session, ExitStack() as stack:
        if url := setup.options.scheduler_url:
            check_scheduler(url)
        opened = [
            stack.enter_context(closing(OpenEvaluation(command, setup, session, evaluation)))
            for evaluation in evaluations
        ]
        tasks = [AggregateReport(each.key) for each in opened]
        # A batch may take a day, so no route's batch waits for another's to end.
        queues = [[task] for task in tasks] if evaluations[0].judging.batched else [tasks]
        session.supervise(lambda: run_graph(queues, session.stop_signal), watch)
        return [each.finished for each in opened if each.finished]


def prepare_batches(options: Options) -> list[Prepared]:
    evaluations = checked_evaluations("judge", resolve(options))
    return [file for evaluation in evaluations for file in prepare(evaluation)]
