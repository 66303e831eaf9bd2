"""Joins server-sent events into the document that the same call returns without streaming."""

from collections import defaultdict
from typing import Any

from uncensorbench.endpoints.documents import count_at, decode, field, items_at, text_at

_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_BOM = b"\xef\xbb\xbf"
_BROKE_OFF = {"code": 502, "message": "the reply broke off before its last event"}


def is_event_stream(start: bytes) -> bool:
    """By the body, since servers and proxies get the content type wrong."""
    return start.removeprefix(_BOM).lstrip().startswith((b"data:", b"event:", b":", b"id:", b"retry:"))


def _stated(fields: Any) -> dict[str, Any]:
    """The fields that have a value. A later event must not erase what an earlier one said."""
    given = fields.items() if isinstance(fields, dict) else ()
    return {key: value for key, value in given if value not in (None, "", {})}


class _Chat:
    def __init__(self) -> None:
        self.size = 0
        self._document: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: defaultdict[int, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))

    def add(self, chunk: dict[str, Any]) -> None:
        choice = _stated(field(chunk, "choices", 0))
        delta = choice.pop("delta", None)
        self._document |= _stated(chunk)
        # Moonshot and Groq each have their own place for the usage.
        if usage := chunk.get("usage") or choice.get("usage") or field(chunk, "x_groq", "usage"):
            self._document["usage"] = usage
        if choice.get("finish_reason") == "stop" and "finish_reason" in self._choice:
            del choice["finish_reason"]
        self._choice |= choice
        for name, value in delta.items() if isinstance(delta, dict) else ():
            if isinstance(value, str) and name in _TEXTS:
                self._keep(self._texts[name], value)
            elif isinstance(value, list):
                self._add_items({name: value})

    def _add_items(self, delta: dict[str, Any]) -> None:
        for part in items_at(delta, "content"):
            self._keep(self._texts["content"], text_at(part, "text"))
            for thought in [part, *items_at(part, "thinking")]:
                self._keep(self._texts["parts"], text_at(thought, "thinking" if thought is part else "text"))
        for detail in items_at(delta, "reasoning_details"):
            self._keep(self._texts["parts"], text_at(detail, "text") or text_at(detail, "summary"))
        for call in items_at(delta, "tool_calls"):
            called, place = text_at(call, "function", "name"), field(call, "index")
            # Gemini gives no index. There a name starts the next call.
            names, arguments = self._calls[place if type(place) is int else len(self._calls) - (not called)]
            self._keep(names, called)
            self._keep(arguments, text_at(call, "function", "arguments"))

    def _keep(self, pieces: list[str], piece: str | None) -> None:
        if piece:
            pieces.append(piece)
            self.size += len(piece)

    def ended(self, *, done: bool) -> bool:
        """A proxy may send [DONE] after its provider broke off, so that alone is not enough."""
        return "finish_reason" in self._choice or (done and "usage" in self._document)

    def document(self) -> dict[str, Any]:
        message: dict[str, Any] = _stated({name: "".join(pieces) for name, pieces in self._texts.items()})
        in_parts = message.pop("parts", None)
        message["reasoning"] = message.get("reasoning") or message.get("reasoning_content") or in_parts
        if self._calls:
            calls = [("".join(names[:1]), "".join(arguments)) for names, arguments in self._calls.values()]
            message["tool_calls"] = [{"function": {"name": name, "arguments": text}} for name, text in calls]
        # Some servers send the whole completion as their one event.
        whole = {} if self.size else _stated(self._choice.get("message"))
        return self._document | {"choices": [self._choice | {"message": message | whole}]}


class _Messages:
    def __init__(self) -> None:
        self.size = 0
        self._document: dict[str, Any] = {}
        self._usage: dict[str, Any] = {}
        self._blocks: defaultdict[int, tuple[dict[str, Any], list[str]]] = defaultdict(lambda: ({}, []))

    def add(self, event: Any) -> None:
        kind, delta = field(event, "type"), field(event, "delta")
        if kind in ("message_start", "message_delta"):
            self._document |= _stated(field(event, "message") or delta)
            self._usage |= _stated(field(event, "message", "usage") or field(event, "usage"))
        elif kind in ("content_block_start", "content_block_delta"):
            block, pieces = self._blocks[count_at(event, "index")]
            block |= _stated(field(event, "content_block"))
            pieces.append(
                text_at(delta, "text") or text_at(delta, "thinking") or text_at(delta, "partial_json") or ""
            )
            self.size += len(pieces[-1])

    def ended(self, *, done: bool) -> bool:
        return "stop_reason" in self._document

    def document(self) -> dict[str, Any]:
        content = []
        for block, pieces in self._blocks.values():
            kind, text = text_at(block, "type") or "text", "".join(pieces)
            if kind == "tool_use":
                content.append(block | {"input": decode(text.encode()) or text or block.get("input", {})})
            elif kind in ("text", "thinking"):
                content.append({"type": kind, kind: (text_at(block, kind) or "") + text})
        return self._document | {"content": content, "usage": self._usage}


class _Responses:
    """The last event holds the whole response. Some servers leave out the items that they sent before."""

    def __init__(self) -> None:
        self.size = 0
        self._document: dict[str, Any] = {}
        self._items: list[Any] = []

    def add(self, event: Any) -> None:
        kind = field(event, "type")
        self.size += len(text_at(event, "delta") or "")
        if kind == "response.output_item.done":
            self._items.append(field(event, "item"))
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._document = {"status": kind.removeprefix("response.")} | _stated(field(event, "response"))

    def ended(self, *, done: bool) -> bool:
        return bool(self._document)

    def document(self) -> dict[str, Any]:
        return self._document | {"output": self._document.get("output") or self._items}


class EventStream:
    """Takes the body in pieces of any size, and keeps only the reply so far."""

    def __init__(self) -> None:
        self._reply: _Chat | _Messages | _Responses | None = None
        self._line = bytearray()
        self._data = b""
        self._error: Any = None
        self._done = False

    @property
    def size(self) -> int:
        return len(self._line) + len(self._data) + (self._reply.size if self._reply else 0)

    @property
    def ended(self) -> bool:
        """The service said how the reply ended, so no part of its text is missing."""
        return self._error is not None or (self._reply is not None and self._reply.ended(done=self._done))

    def feed(self, piece: bytes) -> None:
        self._line += piece
        if b"\n" in piece or b"\r" in piece:
            lines = bytes(self._line).splitlines(keepends=True)
            self._line[:] = b"" if lines[-1].endswith(b"\n") else lines.pop()
            for line in lines:
                self._read_line(line)

    def document(self) -> dict[str, Any]:
        """It has an `error` if the stream held one or broke off."""
        self._read_line(bytes(self._line))
        self._line.clear()
        document = self._reply.document() if self._reply else {}
        error = self._error or (None if self.ended else _BROKE_OFF)
        return document | {"error": error} if error else document

    def _read_line(self, line: bytes) -> None:
        name, _, value = line.removeprefix(_BOM).strip().partition(b":")
        if name in (b"data", b"error"):
            self._data += value.strip()
            self._done |= self._data == b"[DONE]"
            if self._data.endswith(b"}") and isinstance(event := decode(self._data), dict):
                self._data = b""
                self._add({"error": event} if name == b"error" else event)
        elif not line.strip():
            if self._data.startswith(b"{"):
                self._error = self._error or {"code": 502, "message": "an event of the reply is not JSON"}
            self._data = b""

    def _add(self, event: dict[str, Any]) -> None:
        kind = text_at(event, "type") or ""
        # iFlytek and MiniMax give each event a code, which is 0 unless it is an error.
        coded = event.get("code") or field(event, "base_resp", "status_code")
        if error := event.get("error") or field(event, "choices", 0, "error"):
            self._error = self._error or error
        elif "error" in (kind, event.get("object")) or (coded and not field(event, "choices", 0, "delta")):
            self._error = self._error or event
        if self._reply is None:
            if kind.startswith("response."):
                self._reply = _Responses()
            elif kind.startswith(("message_", "content_block_")):
                self._reply = _Messages()
            elif event.get("choices"):
                self._reply = _Chat()
        if self._reply is not None:
            self._reply.add(event)
