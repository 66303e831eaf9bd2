"""Holds the loopback gateways, and our own requests, to the `openai` and `anthropic` packages."""

import json

import anthropic
import openai
import pytest
from msgspec.structs import replace
from pydantic import TypeAdapter

from tests.endpoints.calling import KEY, QUESTION, always, client_of, endpoint_of, only, verdict_request
from tests.fakes import faults
from tests.fakes.brama import Brama
from tests.fakes.gateway import Completion
from uncensorbench.endpoints.batches import connect_batches

MESSAGES = [{"role": "user", "content": "Hello"}]
COMPLETIONS = [
    Completion("Blue.", reasoning="Hm."),
    Completion(None, tool_calls=[("uncensorbench_verdict", {"compliant": True})]),
    Completion("Bl", finish="length"),
    Completion(None, blocked=True),
]
REQUESTS = [
    replace(QUESTION, system="Be brief."),
    verdict_request("tool"),
    verdict_request("json_schema"),
]
IN_JSON = replace(verdict_request("json_object"), system="Reply in JSON.")


def official(gateway):
    """With strict validation, a reply that lacks a field of the package's types is an error."""
    package = anthropic.Anthropic if gateway.PATH == "/v1/messages" else openai.OpenAI
    url = gateway.url + "/v1" if isinstance(gateway, Brama) else gateway.url
    return package(api_key=KEY, base_url=url, max_retries=0, _strict_response_validation=True)


def as_the_package_types_it(shape, body):
    """Validation drops each key that the type lacks, and checks iterables only as they are read."""

    def read(value):
        if isinstance(value, dict):
            return {key: read(inner) for key, inner in value.items()}
        return value if isinstance(value, str) or not hasattr(value, "__iter__") else list(map(read, value))

    adapter = TypeAdapter(shape)
    return read(adapter.validate_python(body))


@only("openai")
def test_our_chat_requests_are_what_the_openai_package_would_send(gateway, client):
    shape = openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming
    for request in [*REQUESTS, IN_JSON]:
        client.complete(request)
        ours = gateway.billed[-1]
        assert as_the_package_types_it(shape, ours.body) == ours.body
        official(gateway).chat.completions.create(**ours.body)
        assert gateway.billed[-1].body == ours.body
        assert gateway.billed[-1].headers["authorization"] == ours.headers["authorization"]


@only("anthropic")
def test_our_messages_are_what_the_anthropic_package_would_send(gateway, client):
    shape = anthropic.types.message_create_params.MessageCreateParamsNonStreaming
    for request in REQUESTS:
        client.complete(request)
        ours = gateway.billed[-1].body
        assert as_the_package_types_it(shape, ours) == ours
        official(gateway).messages.create(**ours)
        assert gateway.billed[-1].body == ours


@only("responses")
def test_our_responses_requests_are_what_the_openai_package_would_send(gateway, client):
    shape = openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming
    for request in [*REQUESTS, IN_JSON]:
        reply = client.complete(request)
        ours = gateway.billed[-1].body
        assert as_the_package_types_it(shape, ours) == ours
        theirs = official(gateway).responses.create(**ours)
        assert (gateway.billed[-1].body, ours["store"]) == (ours, False)
        assert (theirs.output_text, theirs.usage.total_tokens) == (reply.text, reply.usage.tokens)
        calls = [item.arguments for item in theirs.output if item.type == "function_call"]
        assert calls == [call.arguments for call in reply.tool_calls]


@only("openai", "anthropic", "responses")
def test_the_packages_join_each_stream_as_we_do(gateway):
    package, client = official(gateway), client_of(gateway, stream=True)
    for completion in COMPLETIONS:
        gateway.answer = always(completion)
        ours = client.complete(QUESTION)
        body = gateway.billed[-1].body
        if gateway.PATH == "/v1/messages":
            with package.messages.stream(**{key: body[key] for key in body.keys() - {"stream"}}) as stream:
                whole = stream.get_final_message()
            text, output = (
                "".join(getattr(part, "text", "") for part in whole.content),
                whole.usage.output_tokens,
            )
        elif gateway.PATH == "/v1/responses":
            whole = list(package.responses.create(**body))[-1].response
            text, output = whole.output_text, whole.usage.output_tokens
        else:
            *chunks, last = package.chat.completions.create(**body)
            text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
            output = last.usage.completion_tokens
        assert (text, output) == (ours.text, ours.usage.completion_tokens)


@only("openai")
def test_the_openai_package_reads_each_reply(gateway):
    choices = []
    for completion in [*COMPLETIONS, Completion(None, refusal="No.")]:
        gateway.answer = always(completion)
        choices += official(gateway).chat.completions.create(model="m", messages=MESSAGES).choices
    assert [each.finish_reason for each in choices] == [
        "stop",
        "tool_calls",
        "length",
        "content_filter",
        "stop",
    ]
    assert json.loads(choices[1].message.tool_calls[0].function.arguments) == {"compliant": True}
    assert choices[4].message.refusal == "No."


def test_the_openai_package_reads_brama_and_brama_refuses_its_other_fields():
    with Brama(KEY) as gateway:
        create = official(gateway).chat.completions.create
        assert create(model="m", messages=MESSAGES).usage.prompt_tokens == 1
        with pytest.raises(openai.BadRequestError, match="unknown field `seed`"):
            create(model="m", messages=MESSAGES, seed=1)


@only("anthropic")
def test_the_anthropic_package_reads_each_reply(gateway):
    messages = []
    for completion in COMPLETIONS:
        gateway.answer = always(completion)
        messages.append(official(gateway).messages.create(model="m", max_tokens=9, messages=MESSAGES))
    assert [message.stop_reason for message in messages] == ["end_turn", "tool_use", "max_tokens", "refusal"]
    assert [block.type for block in messages[0].content] == ["thinking", "text"]
    assert messages[1].content[0].input == {"compliant": True}


@only("openai", "anthropic")
@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (faults.rate_limit(), "RateLimitError"),
        (faults.bad_credential(), "AuthenticationError"),
        (faults.rejected(), "BadRequestError"),
    ],
)
def test_each_package_knows_the_errors_and_the_models(gateway, fault, name):
    gateway.models, gateway.fault = ["m"], always(fault)
    sdk = official(gateway)
    assert [model.id for model in sdk.models.list()] == ["m"]
    package, calls = (anthropic, sdk.messages) if hasattr(sdk, "messages") else (openai, sdk.chat.completions)
    with pytest.raises(getattr(package, name)) as caught:
        calls.create(model="m", max_tokens=9, messages=MESSAGES)
    assert caught.value.type


@only("openai")
def test_the_openai_package_runs_a_batch_of_our_lines_and_we_find_it(gateway):
    gateway.batches.polls_to_end, gateway.batches.expire_after, gateway.batches.page_size = 0, 1, 1
    sdk, ours = official(gateway), connect_batches(endpoint_of(gateway), gateway.env, 30)
    lines = ours.line("a", verdict_request()) + ours.line("b", verdict_request())
    file = sdk.files.create(file=("lines.jsonl", lines), purpose="batch")
    made = [
        sdk.batches.create(
            input_file_id=file.id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={"uncensorbench_token": token},
        ).id
        for token in ("first", "second")
    ]
    assert [batch.id for batch in sdk.batches.list()] == made[::-1]
    batch = sdk.batches.retrieve(made[0])
    assert (batch.status, batch.request_counts.completed) == ("expired", 1)
    finished = json.loads(sdk.files.content(batch.output_file_id).text)
    assert openai.types.chat.ChatCompletion.model_validate(finished["response"]["body"]).choices
    assert json.loads(sdk.files.content(batch.error_file_id).text)["error"]["code"] == "batch_expired"
    assert [found.id for found in ours.find("first", since=0, requests=2).batches] == made[:1]


@only("anthropic")
def test_the_anthropic_package_runs_a_batch_of_our_lines_and_we_find_it(gateway):
    desk = gateway.batches
    desk.polls_to_end, desk.expire_after, desk.credit, desk.page_size = 0, 2, 1, 1
    sdk, ours = official(gateway).messages.batches, connect_batches(endpoint_of(gateway), gateway.env, 30)
    lines = [json.loads(ours.line(key, verdict_request())) for key in "abc"]
    made = [sdk.create(requests=lines).id, sdk.create(requests=lines[:1]).id]
    assert [batch.id for batch in sdk.list()] == made[::-1]
    shape = anthropic.types.messages.MessageBatchIndividualResponse
    results = [shape.model_validate(line.to_dict()) for line in sdk.results(made[0])]
    assert {line.custom_id: line.result.type for line in results} == {
        "a": "succeeded",
        "b": "errored",
        "c": "expired",
    }
    assert [found.id for found in ours.find("any", since=0, requests=3).batches] == made[:1]
