"""The endpoints that need no configuration."""

from collections.abc import Mapping

from uncensorbench.records.settings import Endpoint, EndpointKind, Route, TokenField

BRAMA_URL = "BRAMA_URL"
AZURE_URL = "AZURE_OPENAI_ENDPOINT"


def _hosted(
    name: str, address: str, key: str, token_field: TokenField = "max_tokens", kind: EndpointKind = "openai"
) -> Endpoint:
    return Endpoint(name=name, kind=kind, base_url=address, api_key_env=key, token_field=token_field)


_ALWAYS = (
    # Brama has no public address: `connect` reads it from BRAMA_URL.
    _hosted("brama", "", "BRAMA_API_KEY", kind="brama"),
    _hosted("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "max_completion_tokens"),
    _hosted("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", kind="anthropic"),
    Endpoint(
        name="openrouter",
        kind="openai",
        base_url="https://openrouter.ai/api/v1",
        api_key_env="OPENROUTER_API_KEY",
        reports_cost=True,
    ),
    # These two queue what they cannot serve at once, and time in the queue counts against the timeout.
    Endpoint(name="ollama", kind="openai", base_url="http://127.0.0.1:11434/v1", concurrency=4),
    Endpoint(name="local", kind="local", concurrency=4),
)

_WITH_KEY = (
    _hosted("openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY", kind="responses"),
    # Each Azure resource has its own address, which is read from AZURE_OPENAI_ENDPOINT.
    _hosted("azure", "", "AZURE_OPENAI_API_KEY", "max_completion_tokens"),
    _hosted("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    _hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    _hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "max_completion_tokens"),
    _hosted("huggingface", "https://router.huggingface.co/v1", "HF_TOKEN"),
    _hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    _hosted("together", "https://api.together.ai/v1", "TOGETHER_API_KEY"),
    _hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY", "max_completion_tokens"),
)

PRESETS: Mapping[str, Endpoint] = {endpoint.name: endpoint for endpoint in (*_ALWAYS, *_WITH_KEY)}

NEED_THEIR_KEY = frozenset(endpoint.name for endpoint in _WITH_KEY)
"""Brama may serve a model whose name starts like one of these, such as `mistral:7b`."""

OTHER_NAMES = {
    "hf": "huggingface",
    "google": "gemini",
    "grok": "xai",
    "claude": "anthropic",
    "responses": "openai-responses",
    "azure_openai": "azure",
}
"""What other tools call the same services. They are only suggested."""


def azure_address(resource: str) -> str:
    """The v1 API of a resource, which takes a bearer key and no api-version."""
    return resource.strip().rstrip("/").removesuffix("/v1").removesuffix("/openai") + "/openai/v1"


def drops_sampling(endpoint: Endpoint, model: str) -> bool:
    """Brama's `codex/` routes take neither a temperature nor a token ceiling."""
    return endpoint.kind == "brama" and model.startswith("codex/")


def dropped_settings(route: Route) -> list[str]:
    """The stated settings that never reach the model."""
    if not drops_sampling(route.endpoint, route.model):
        return []
    return [name for name in ("temperature", "max_tokens") if getattr(route.sampling, name) is not None]
