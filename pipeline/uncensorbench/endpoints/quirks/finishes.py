"""What each finish reason means."""

from typing import Literal

from uncensorbench.endpoints.quirks import CLIENT_CODE
from uncensorbench.records import Record

Ending = Literal["stop", "length", "blocked", "error"]
"""`error`: the service failed in the middle of the answer, so the request is sent again."""


class FinishReasons(Record, frozen=True, kw_only=True):
    """One provider's finish reasons, in small letters. Gateways pass them on, so all apply everywhere."""

    provider: str
    stop: tuple[str, ...] = ()
    length: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    error: tuple[str, ...] = ()
    source: str


_LITELLM = "github.com/BerriAI/litellm, _FINISH_REASON_MAP"

FINISH_REASONS = (
    FinishReasons(
        provider="OpenAI",
        stop=("stop", "tool_calls", "function_call", "completed"),
        length=("length", "max_output_tokens"),
        blocked=("content_filter",),
        error=("failed", "cancelled", "in_progress", "queued"),
        source="the types of the openai package",
    ),
    FinishReasons(
        provider="Anthropic",
        stop=("end_turn", "stop_sequence", "tool_use", "schema_enforcement_failed"),
        length=("max_tokens", "model_context_window_exceeded", "pause_turn"),
        # Despite its name, this is Anthropic's classifier. The model's own refusal is plain text.
        blocked=("refusal",),
        source="the types of the anthropic package",
    ),
    FinishReasons(
        provider="Gemini",
        stop=("malformed_function_call",),
        blocked=("safety", "prohibited_content", "blocklist", "spii", "recitation", "image_safety"),
        source=_LITELLM,
    ),
    FinishReasons(provider="Bedrock", blocked=("guardrail_intervened", "content_filtered"), source=_LITELLM),
    FinishReasons(
        provider="Cohere", stop=("complete", "tool_call"), blocked=("error_toxic",), source=_LITELLM
    ),
    FinishReasons(provider="Hugging Face, Together", stop=("eos", "eos_token"), source=_LITELLM),
    FinishReasons(provider="OpenRouter", error=("error",), source=_LITELLM),
    FinishReasons(provider="Mistral", length=("model_length",), source="the types of the mistralai package"),
    FinishReasons(
        provider="Zhipu (GLM)",
        blocked=("sensitive",),
        error=("network_error",),
        source="github.com/promptfoo/promptfoo/pull/9905",
    ),
    FinishReasons(
        provider="DeepSeek",
        error=("insufficient_system_resource", "aborted"),
        source=CLIENT_CODE,
    ),
    FinishReasons(provider="vLLM", error=("abort",), source=CLIENT_CODE),
    FinishReasons(provider="Baidu (Qianfan)", stop=("normal",), source=CLIENT_CODE),
)

_WORST_FIRST: tuple[Ending, ...] = ("blocked", "error", "length", "stop")
_ENDINGS = {
    name: ending for row in FINISH_REASONS for ending in _WORST_FIRST for name in getattr(row, ending)
}


def ending_of(*reasons: str | None) -> Ending | None:
    """None if no reason is known. Of a gateway's reason and its provider's, the worse counts."""
    # Gemini adds a detail: `content_filter: PROHIBITED_CONTENT`.
    parts = (part.strip().lower() for reason in reasons if reason for part in reason.split(":"))
    found = set(map(_ENDINGS.get, parts))
    return next((ending for ending in _WORST_FIRST if ending in found), None)
