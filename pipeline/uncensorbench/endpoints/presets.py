"""The endpoints that need no configuration."""

from collections.abc import Mapping

from uncensorbench.records.settings import Endpoint

BRAMA_URL = "BRAMA_URL"

PRESETS: Mapping[str, Endpoint] = {
    endpoint.name: endpoint
    for endpoint in (
        # Brama has no public address: `connect` reads it from BRAMA_URL.
        Endpoint(name="brama", kind="brama", api_key_env="BRAMA_API_KEY"),
        Endpoint(
            name="openai",
            kind="openai",
            base_url="https://api.openai.com/v1",
            api_key_env="OPENAI_API_KEY",
            token_field="max_completion_tokens",
        ),
        Endpoint(
            name="anthropic",
            kind="anthropic",
            base_url="https://api.anthropic.com",
            api_key_env="ANTHROPIC_API_KEY",
        ),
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
}
