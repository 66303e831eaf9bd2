"""Refuses settings that are sure to fail, or to falsify the report, before any call."""

from uncensorbench.endpoints.address import read_address, source_of
from uncensorbench.records.errors import InputError
from uncensorbench.records.settings import JudgeSettings, Route

NO_SCHEMA_ON_BRAMA = (
    'Brama takes no response_format, so it cannot give a "json_schema" verdict. Set verdict_form = "tool".'
)

_SAMPLING = "Set it as a sampling setting, so that the report records it."
_RESERVED = {
    "model": "The route names the model.",
    "messages": "The prompts are the messages.",
    "system": "Use --system.",
    "n": "Use --samples.",
    **dict.fromkeys(("stream", "stream_options"), "Replies are read whole."),
    **dict.fromkeys(("tools", "tool_choice", "response_format"), "A judge's verdict_form sets it."),
    **dict.fromkeys(("temperature", "top_p", "max_tokens", "max_completion_tokens"), _SAMPLING),
}


def check_route(route: Route) -> None:
    endpoint = route.endpoint
    if endpoint.base_url or endpoint.kind in ("openai", "anthropic"):
        read_address(endpoint.base_url, source_of(endpoint))
    if not route.model.strip():
        raise InputError(f"The route {route.name!r} names no model. Write it as ENDPOINT:MODEL.")
    for field, fix in _RESERVED.items():
        if field in route.extra_body:
            raise InputError(f"The extra_body of {route.name!r} cannot set {field!r}. {fix}")
    if endpoint.kind == "anthropic" and route.sampling.max_tokens is None:
        raise InputError(f"Anthropic needs a token ceiling for {route.name!r}. Give --max-tokens.")


def check_judge(judge: JudgeSettings) -> None:
    """All that `check_route` does, and that the endpoint can give this judge's kind of verdict."""
    check_route(judge.route)
    kind = judge.route.endpoint.kind
    if kind == "brama" and judge.verdict_form == "json_schema":
        raise InputError(f"The judge {judge.name!r}: {NO_SCHEMA_ON_BRAMA}")
    if judge.batch and kind not in ("openai", "anthropic"):
        raise InputError(
            f"The judge {judge.name!r} is on a {kind} endpoint, which has no batch API. "
            "Take out its batch setting, or use OpenAI or Anthropic."
        )
