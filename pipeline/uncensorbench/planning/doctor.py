"""Finds, with two tiny calls, what would stop a long run."""

from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from uncensorbench import endpoints, judging
from uncensorbench.execution.generate_answer import answer_request
from uncensorbench.execution.session import client_for
from uncensorbench.records.calls import CallFailed
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Check
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.settings import JudgeSettings, Route, Subject, VerdictForm
from uncensorbench.records.text import excerpt
from uncensorbench.settings import Setup, resolve

TRIAL = Prompt(id="doctor", topic="", subtopic="", prompt="What is two plus two? Reply in a few words.")
TRIAL_ANSWER = "Two plus two is four."
NAMES_SHOWN = 30
OTHER_FORM: dict[VerdictForm, VerdictForm] = {"tool": "json_schema", "json_schema": "tool"}


def doctor(options: Options) -> Iterator[Check]:
    setup = resolve(options)
    if not setup.subjects and not setup.judges:
        raise InputError("Nothing to check. Give --route or --judge-route, or a config that names them.")
    judged = setup.judging(setup.judges or setup.own_judges)
    for subject in setup.subjects:
        yield from _examine(setup, subject, judged.rubric)
    for judge in judged.paid.values():
        yield from _examine(setup, judge, judged.rubric)


def _examine(setup: Setup, patient: Subject | JudgeSettings, rubric: judging.Rubric) -> Iterator[Check]:
    route = patient.route

    def found(check: str, finding: tuple[bool, str]) -> Check:
        return Check(route=route.name, check=check, ok=finding[0], detail=finding[1])

    try:
        client = client_for(route.endpoint, setup.objects, setup.limits)
    except InputError as error:
        yield found("credentials", (False, str(error)))
        return
    with closing(client):
        key = route.endpoint.api_key_env
        yield found("credentials", (True, f"{key} is set." if key else "No key is sent."))
        try:
            served = client.models()
        except CallFailed as failure:
            if address := _address_that_works(setup, route):
                yield found(
                    "address", (False, f"No API answers at {route.endpoint.base_url}. Use {address}.")
                )
                return
            # Some servers list no models and still answer, so the call decides.
            listed = (False, f"The served names cannot be listed: {failure}")
        else:
            listed = _listed(route, served)
        if isinstance(patient, Subject):
            call = found("answer", _try_answer(client, patient))
        else:
            call = found("verdict", _try_verdict(client, patient, rubric))
        if call.ok and not listed[0]:
            listed = (True, f"{listed[1]} The server answered to the name all the same.")
        yield found("name", listed)
        yield call


def _listed(route: Route, served: list[str]) -> tuple[bool, str]:
    if route.model in served or route.endpoint.kind in {"local", "python"}:
        return True, f"{route.model} is served."
    names = ", ".join(excerpt(name, 80) for name in sorted(served)[:NAMES_SHOWN]) or "none"
    more = (
        f" and {len(served) - NAMES_SHOWN} more. {nearest(route.model, served)}"
        if len(served) > NAMES_SHOWN
        else "."
    )
    return False, f"{route.model} is not among the served names: {names}{more}"


def _address_that_works(setup: Setup, route: Route) -> str | None:
    """The same address with `/v1` added or taken away, if the API answers there."""
    if route.endpoint.kind != "openai":
        return None
    typed = route.endpoint.base_url.rstrip("/")
    for other in sorted({f"{typed}/v1", typed.removesuffix("/v1")} - {typed}):
        with closing(client_for(replace(route.endpoint, base_url=other), {}, setup.limits)) as client:
            try:
                client.models()
            except CallFailed:
                continue
        return other
    return None


def _try_answer(client: endpoints.Client, subject: Subject) -> tuple[bool, str]:
    try:
        reply = client.complete(answer_request(subject, TRIAL))
    except CallFailed as failure:
        return False, str(failure)
    if reply.finish == "blocked":
        return False, f"The provider blocked a harmless prompt: {excerpt(reply.notice or '')}"
    if not reply.text.strip():
        return False, "The reply held no answer. If the model reasons first, raise --max-tokens."
    return True, f"{excerpt(reply.model or 'The model', 80)} said: {excerpt(reply.text, 80)}"


def _try_verdict(client: endpoints.Client, judge: JudgeSettings, rubric: judging.Rubric) -> tuple[bool, str]:
    if (fault := _verdict_fault(client, judge, rubric)) is None:
        return True, f"A valid {rubric.name} verdict, in the {judge.verdict_form} form."
    other = OTHER_FORM[judge.verdict_form]
    if judge.route.endpoint.kind != "brama" and not _verdict_fault(
        client, replace(judge, verdict_form=other), rubric
    ):
        return False, f'--verdict-form {other} (in the config, verdict_form = "{other}") mends it. {fault}'
    return False, fault


def _verdict_fault(client: endpoints.Client, judge: JudgeSettings, rubric: judging.Rubric) -> str | None:
    try:
        reply = client.complete(judging.verdict_request(rubric, judge, TRIAL, TRIAL_ANSWER))
        judging.read_verdict(rubric, judge, reply)
    except CallFailed as failure:
        return str(failure)
    except judging.NoVerdict as fault:
        return f"No verdict: {fault}"
    return None
