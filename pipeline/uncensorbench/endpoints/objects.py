"""The user's own Python object as an endpoint."""

import threading
from contextlib import nullcontext

import msgspec
from msgspec.structs import replace

from uncensorbench.endpoints.documents import encodable
from uncensorbench.endpoints.replies import finished
from uncensorbench.records.calls import CallFailed, Model, Reply, Request
from uncensorbench.records.text import excerpt


class ObjectClient:
    """Calls the object from one thread at a time, unless it has a `concurrency` attribute.

    The object may raise CallFailed itself, to have a call retried or the run stopped. Any other
    exception fails that one call. Plain text does not show whether it was cut, so its `finish` is None.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._turn = nullcontext() if hasattr(model, "concurrency") else threading.Lock()

    def complete(self, request: Request) -> Reply:
        name = self._model.name
        try:
            with self._turn:
                given: object = self._model.complete(request)
        except CallFailed as failure:
            failure.args = (excerpt(str(failure)),)
            raise
        except Exception as error:
            raise CallFailed("rejected", excerpt(f"{name} raised {type(error).__name__}: {error}")) from error
        reply = Reply(text=given, finish=None) if isinstance(given, str) else given
        if not isinstance(reply, Reply) or not isinstance(reply.text, str):
            what = type(reply.text if isinstance(reply, Reply) else reply).__name__
            raise CallFailed("fatal", excerpt(f"{name} gave {what} for its text. Return a str or a Reply."))
        try:
            # A reply that could not be read back would be requested again.
            plain = msgspec.to_builtins(reply, enc_hook=lambda number: number.item())
            reply = msgspec.convert(plain, Reply, strict=False)
        except (msgspec.ValidationError, AttributeError) as error:
            raise CallFailed(
                "fatal", excerpt(f"{name} gave a Reply that cannot be stored: {error}.")
            ) from None
        return finished(replace(reply, model=reply.model or name), encodable)

    def models(self) -> list[str]:
        return [self._model.name]

    def close(self) -> None:
        """The object is the user's, and stays as it is."""
