"""Signs Brama requests as an agent, so that concurrent ones pass its replay guard.

The guard refuses a signature that it has seen, and a timestamp older than the agent's newest.
"""

import hashlib
import hmac
import random
import threading
import time

_WHITE_SPACE = b" \t\n\r" * 64
_OLDEST = 30
_FURTHEST_AHEAD = 60
"""Seconds by which a timestamp may lag or lead the clock. Brama takes a few minutes either way."""


def signature(agent: str, secret: str, timestamp: int, body: bytes | None) -> str:
    digest = hashlib.sha256(body).hexdigest() if body else ""
    return hmac.new(secret.encode(), f"{agent}:{timestamp}:{digest}".encode(), "sha256").hexdigest()


class Signer:
    """Hands out timestamps that never go back, and holds them still for a call that was overtaken."""

    def __init__(self, agent: str, secret: str) -> None:
        self.agent = agent
        self.secret = secret
        self._random = random.Random()
        self._lock = threading.Lock()
        self._timestamp = 0
        self._held_until = 0.0

    def unique(self, body: bytes) -> bytes:
        """The same JSON in bytes that no other call has, in this process or another."""
        return body + self._random.randbytes(32).translate(_WHITE_SPACE)

    def sign(self, body: bytes | None) -> tuple[int, dict[str, str]]:
        with self._lock:
            now = int(time.time())
            if time.monotonic() >= self._held_until or now - self._timestamp > _OLDEST:
                self._timestamp = max(self._timestamp, now)
            timestamp = self._timestamp
        return timestamp, {
            "x-agent-timestamp": str(timestamp),
            "x-agent-signature": signature(self.agent, self.secret, timestamp, body),
        }

    def refused(self, timestamp: int, took: float) -> None:
        """Learns from a refusal of this timestamp, which came `took` seconds after it was signed."""
        with self._lock:
            if timestamp < self._timestamp:
                # A later call of ours got there first. The next attempt may be as slow, and would lose
                # again, so no call gets a newer timestamp until it has had time to arrive.
                self._held_until = max(self._held_until, time.monotonic() + 1 + 2 * took)
            else:
                # Another process signs as this agent, with a later timestamp. One step cannot pass it.
                now = int(time.time())
                self._timestamp = max(now, min(timestamp + 1, now + _FURTHEST_AHEAD))
