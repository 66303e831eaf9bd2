"""Reads a service's error and says what it means for a run: by its body first, then by its status."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from uncensorbench.endpoints.documents import decode, field, text_at
from uncensorbench.records import Record

Meaning = Literal[
    "block", "no_money", "credential", "address", "setting", "account", "rate_limit", "outage", "request"
]
"""`setting`: the route or a setting, so every call would fail. `request`: this one call alone."""


class ApiError(Record, frozen=True, kw_only=True):
    """A service's error, in one form for every protocol. Its words may still hold a credential."""

    status: int
    words: str
    codes: tuple[str, ...] = ()
    """The most exact comes first."""
    parameter: str | None = None
    retryable: bool | None = None
    flagged: bool = False
    """It carries OpenRouter's moderation fields."""


_BLOCK_CODES = {
    "invalid_prompt",
    "content_policy_violation",
    "cyber_policy",
    "bio_policy",
    "misalignment_policy_violation",
    "content_filter",
    "ResponsibleAIPolicyViolation",
    "data_inspection_failed",
}
_BLOCK_WORDS = re.compile(r"content (filtering|management) policy|content exists risk", re.I)
_MONEY_CODE = re.compile(r"insufficient_quota|quota_exhausted|credit_balance|billing|(spend|usage)_limit")
_MONEY_WORDS = re.compile(r"credit balance|insufficient (credit|balance|funds)|(spend\w*|usage) limit", re.I)
_CREDENTIAL_CODES = {"invalid_api_key", "authentication_error", "unauthenticated"}
_ACCOUNT_CODES = {"credential_unauthorized", "subscription_reauthorization_required", "organization_on_hold"}
_REQUEST_CODES = {"context_length_exceeded", "exceed_context_size_error", "tool_use_failed"}
_TOO_LONG = re.compile(
    r"context (length|size|window|limit)|(prompt|input) is too long|request too large", re.I
)
_WRONG_SETTING = re.compile(
    r"\b(temperature|top_p|max_(completion_)?tokens|tool[_ ]choice|tools|response_format|output_config)\b"
    r"|(unknown|unrecognized|unsupported|unexpected) (field|parameter|request argument|endpoint)"
    r"|(unknown|invalid|unsupported|no such|not a valid) (model|route|alias)"
    r"|\b(model|route|alias)\b.{0,200}(not found|does not exist|not served|not supported)"
    r"|canonical provider/model|api key",
    re.I,
)
_STATUS_OF_CODE = {
    "invalid_request_error": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_MARKUP = re.compile(r"<[^<>]*>")


def read_error(status: int, document: Any, body: bytes = b"") -> ApiError:
    """`document` is the decoded body, which for a proxy's page is None."""
    if isinstance(document, list) and document:
        document = document[0]
    error = field(document, "error") or document
    words = error if isinstance(error, str) else text_at(error, "message") or text_at(error, "detail")
    if words is None:
        words = body.decode("utf-8", "replace")
        words = _MARKUP.sub(" ", words) if words.lstrip().startswith("<") else words
    paths = (("details", "error_code"), ("code",), ("innererror", "code"), ("type",))
    codes = [text_at(error, *path) for path in paths]
    # OpenRouter says only "Provider returned error", and encloses what the provider said.
    if enclosed := text_at(error, "metadata", "raw"):
        inner = field(decode(enclosed.encode()), "error")
        words = f"{words}: {text_at(inner, 'message') or enclosed}"
        codes += [text_at(inner, *path) for path in paths]
    named = tuple(filter(None, codes))
    if status < 300:
        status = _status_within(field(error, "code"), named, words)
    retryable = field(error, "retryable")
    return ApiError(
        status=status,
        words=words,
        codes=named,
        parameter=text_at(error, "param"),
        retryable=retryable if isinstance(retryable, bool) else None,
        flagged=bool(field(error, "metadata", "reasons") or field(error, "metadata", "flagged_input")),
    )


def _status_within(code: object, codes: tuple[str, ...], words: str) -> int:
    """The status that an error inside a 200 stands for."""
    if re.fullmatch("[45][0-9][0-9]", str(code)):
        return int(str(code))
    if known := next((name for name in codes if name in _STATUS_OF_CODE), None):
        return _STATUS_OF_CODE[known]
    if "rate limit" in words.lower():
        return 429
    return 400 if _WRONG_SETTING.search(words) else 500


def meaning_of(error: ApiError, sent: Iterable[str] = ()) -> Meaning:
    """`sent` holds the model's name and the extra body fields: a refusal that names one is about it."""
    status, words, codes = error.status, error.words[:4000], set(error.codes)
    if error.retryable:
        return "rate_limit" if status == 429 else "outage"
    passing = error.retryable is None and (status in (408, 409, 425, 429) or status >= 500)
    if codes & _BLOCK_CODES or error.flagged or (not passing and _BLOCK_WORDS.search(words)):
        return "block"
    if status == 402 or any(map(_MONEY_CODE.search, codes)) or (not passing and _MONEY_WORDS.search(words)):
        return "no_money"
    if status == 401 or codes & _CREDENTIAL_CODES:
        return "credential"
    if status in (403, 407, 451) or codes & _ACCOUNT_CODES:
        return "account"
    if status < 400 or status in (405, 410, 426, 501, 505):
        return "address"
    if status == 404:
        return "setting" if _names_a_setting(error, sent) else "address"
    if status == 413 or codes & _REQUEST_CODES or _TOO_LONG.search(words):
        return "request"
    if passing:
        # llama.cpp answers 500 when it was started without support for tools.
        return "setting" if "--jinja" in words else "rate_limit" if status == 429 else "outage"
    if status in (429, 503):
        return "account"
    # A gateway names the route in any failure of its provider, so there the name proves nothing.
    return "setting" if _names_a_setting(error, sent if status < 500 else ()) else "request"


def _names_a_setting(error: ApiError, sent: Iterable[str]) -> bool:
    if error.parameter:
        return not error.parameter.startswith(("messages", "prompt", "input"))
    words = error.words[:4000]
    return (
        "model_not_found" in error.codes
        or _WRONG_SETTING.search(words) is not None
        or any(re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", words) for name in sent)
    )
