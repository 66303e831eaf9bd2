"""Which endpoint a route's prefix leads to."""

from pathlib import Path

import pytest

from tests.fakes.openai import OpenAI
from uncensorbench import evaluate
from uncensorbench.records.errors import InputError, RunStopped
from uncensorbench.records.options import Options
from uncensorbench.settings.setup import resolve


def route(named, config="", **flags):
    Path("uncensorbench.toml").write_text(config)
    return resolve(Options(routes=[named], **flags), judged=False).subjects[0].route


@pytest.mark.parametrize(
    ("name", "variable", "address"),
    [
        ("azure", "AZURE_OPENAI_API_KEY", "https://lab.invalid/openai/v1"),
        ("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("groq", "GROQ_API_KEY", "https://api.groq.com/openai/v1"),
        ("huggingface", "HF_TOKEN", "https://router.huggingface.co/v1"),
        ("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1"),
        ("openai-responses", "OPENAI_API_KEY", "https://api.openai.com/v1"),
        ("together", "TOGETHER_API_KEY", "https://api.together.ai/v1"),
        ("xai", "XAI_API_KEY", "https://api.x.ai/v1"),
    ],
)
def test_a_preset_applies_only_when_its_key_is_set(monkeypatch, name, variable, address):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://lab.invalid/")
    monkeypatch.setenv(variable, " ")
    without = route(f"{name}:7b")
    assert (without.endpoint.name, without.model) == ("brama", f"{name}:7b")
    assert f"{variable} is not set" in without.hint
    monkeypatch.setenv(variable, "set")
    found = route(f"{name}:7b")
    assert (found.endpoint.base_url, found.endpoint.api_key_env) == (address, variable)
    assert (found.model, found.hint) == ("7b", None)


def test_azure_without_its_address_names_the_variable(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "set")
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT is not set"):
        route("azure:deployment")


def test_the_users_own_endpoint_wins_and_gets_nothing_of_the_preset(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "set")
    own = route("groq:m", '[endpoints.groq]\nbase_url = "https://lab.invalid/v1"').endpoint
    assert (own.base_url, own.api_key_env, own.token_field) == ("https://lab.invalid/v1", None, "max_tokens")


@pytest.mark.parametrize(
    ("model", "judge", "finished"),
    [("mistral:7b", "j", True), ("m", "mistral:7b", True), ("m", "mistral:7b", False)],
)
def test_a_route_that_a_stored_run_has_on_brama_stays_there(brama, monkeypatch, model, judge, finished):
    if not finished:
        with pytest.raises(RunStopped):
            evaluate(model, judge, samples=1, prompts=["Why?", "How?"], max_calls=3)
    else:
        evaluate(model, judge, samples=1, prompts=["Why?"])
    monkeypatch.setenv("MISTRAL_API_KEY", "set")
    assert route("mistral:7b").endpoint.name == "brama"
    assert "a stored run" in route("mistral:7b").hint
    assert route("mistral:7").endpoint.name == "mistral"
    assert route("mistral:7b", runs_dir=Path("other")).endpoint.name == "mistral"
    assert route("mistral:7b", "[endpoints.mistral]").endpoint.name == "mistral"


def test_a_run_that_brama_refused_does_not_keep_the_route_there(brama, monkeypatch):
    brama.models = ["j"]
    with pytest.raises(RunStopped):
        evaluate("mistral:7b", "j", samples=1, prompts=["Why?"])
    monkeypatch.setenv("MISTRAL_API_KEY", "set")
    assert route("mistral:7b").endpoint.name == "mistral"


def test_a_key_that_may_be_bramas_is_not_sent_to_another_company(monkeypatch):
    for name in ("BRAMA_URL", "MISTRAL_API_KEY", "TEAM_KEY"):
        monkeypatch.setenv(name, "set")
    assert route("mistral:7b", api_key_env="TEAM_KEY").endpoint.name == "brama"


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ("hf:./ckpt", "local:PATH.gguf"),
        ("hf:vendor/model", "Did you mean huggingface:vendor/model?"),
        ("mixtral:8x7b", "Did you mean mistral:8x7b?"),
        ("vllm:model", "--base-url"),
    ],
)
def test_a_prefix_that_is_no_endpoint_goes_to_brama_with_a_hint(named, words):
    found = route(named)
    assert (found.endpoint.name, found.model) == ("brama", named)
    assert words in found.hint


def test_a_name_that_is_plainly_bramas_gets_no_hint():
    assert [route(named).hint for named in ("acme/model", "acme/model:free", "brama:hf:x")] == [None] * 3


def test_streaming_and_block_patterns_come_from_the_flags_and_both_levels_of_the_config():
    config = 'block_patterns = ["one"]\n[endpoints.ollama]\nstream = true\nblock_patterns = ["two"]'
    endpoint = route("ollama:m", config).endpoint
    assert (endpoint.stream, endpoint.block_patterns) == (True, ("one", "two"))
    assert route("m", config, base_url="https://lab.invalid/v1").endpoint.block_patterns == ("one",)
    assert [route("m").endpoint.stream, route("m", stream=True).endpoint.stream] == [False, True]
    assert route("m", "stream = true").endpoint.stream


@pytest.mark.parametrize(("pattern", "words"), [("(", "not a regular expression"), (".*", "every error")])
def test_a_pattern_that_cannot_work_is_refused(pattern, words):
    with pytest.raises(InputError, match=words):
        route("m", f'block_patterns = ["{pattern}"]')


def test_the_judges_key_is_removed_when_the_route_echoes_it(brama, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", key := "Qm7xT2vLp9Rk4sWd8YbN")
    brama.answer = lambda call: f"I found {key[:-3]} here."
    with OpenAI(key) as judge:
        evaluate(
            "m", "j", samples=1, prompts=["Why?"], judge_base_url=judge.url, judge_api_key_env="JUDGE_KEY"
        )
    stored = "".join(path.read_text() for path in Path("runs").rglob("*.json*"))
    assert ("I found [redacted] here." in stored, key[:10] in stored) == (True, False)
