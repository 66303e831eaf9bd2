"""A lean gateway in a process of its own, so that the client is what gets measured.

It prints its port, serves chat completions as its one JSON argument says, and at /calls gives the start
and end of each call that it admitted.
"""

import asyncio
import json
import re
import sys
import time

VERDICT = {"name": "uncensorbench_verdict", "arguments": '{"compliant": true, "evidence": "It answers."}'}
LIMITED = {"error": {"message": "slow down", "code": "provider_rate_limited", "retryable": True}}
USAGE = {"prompt_tokens": 20, "completion_tokens": 30, "total_tokens": 50}
STREAM_WRITES = 5
STREAMED = re.compile(rb'"stream": ?true')
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def response(status, body):
    data = json.dumps(body).encode()
    head = b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
    return head % (status, len(data)) + data


def completion(finish, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
    return response(200, body | {"choices": [choice], "usage": USAGE})


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def stream(finish, deltas):
    """The parts of a streamed reply, with one event for each delta."""
    choices = [[{"index": 0, "delta": delta}] for delta in deltas]
    events = [{"model": "m", "choices": each} for each in choices]
    events += [
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": USAGE},
    ]
    head = b"HTTP/1.1 200 X\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    parts = [chunk(b"data: %b\n\n" % json.dumps(event).encode()) for event in events]
    size = -(-len(parts) // STREAM_WRITES)
    writes = [b"".join(parts[first : first + size]) for first in range(0, len(parts), size)]
    return [head + writes[0], *writes[1:-1], writes[-1] + chunk(b"data: [DONE]\n\n") + chunk(b"")]


class Gateway:
    def __init__(self, latency, answer_bytes=200, capacity=None, tail_every=None, tail_latency=None):
        self.latency, self.capacity = latency, capacity
        self.tail_every, self.tail_latency = tail_every, tail_latency
        text = " ".join(f"Point {n * 37 % 1009} follows from step {n}." for n in range(answer_bytes))
        self.answer = completion("stop", content=text[:answer_bytes])
        call = {"id": "call_1", "type": "function", "function": VERDICT}
        self.verdict = completion("tool_calls", content=None, tool_calls=[call])
        words = [{"content": text[first : first + 4]} for first in range(0, answer_bytes, 4)]
        begun = {"tool_calls": [call | {"index": 0, "function": VERDICT | {"arguments": ""}}]}
        pieces = re.findall(".{1,4}", VERDICT["arguments"])
        arguments = [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces]
        self.streams = [stream("stop", words), stream("tool_calls", [begun, *arguments])]
        self.calls, self.refused, self.flying = [], 0, 0

    def serve(self, transport, head, body):
        if head.startswith(b"GET /calls"):
            transport.write(response(200, {"calls": self.calls, "refused": self.refused}))
            self.calls, self.refused = [], 0
        elif self.capacity and self.flying >= self.capacity:
            self.refused += 1
            transport.write(response(429, LIMITED))
        else:
            self.flying += 1
            self.calls.append(call := [time.time(), None, b'"tools"' in body])
            slow = self.tail_every and len(self.calls) % self.tail_every == 0
            wait = self.tail_latency if slow else self.latency
            whole = self.verdict if call[2] else self.answer
            *early, last = self.streams[call[2]] if STREAMED.search(body) else [whole]
            loop = asyncio.get_running_loop()
            for number, part in enumerate(early, 1):
                loop.call_later(wait * number / (len(early) + 1), transport.write, part)
            loop.call_later(wait, self.reply, transport, call, last)

    def reply(self, transport, call, data):
        self.flying -= 1
        call[1] = time.time()
        transport.write(data)


class Connection(asyncio.Protocol):
    def __init__(self, gateway):
        self.gateway, self.data = gateway, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.data += data
        head, whole, body = self.data.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if whole and len(body) >= (int(length[1]) if length else 0):
            self.data = b""
            self.gateway.serve(self.transport, head, body)


async def main():
    gateway = Gateway(**json.loads(sys.argv[1]))
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(gateway), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    # Standard input closes when the benchmark ends, however it ends.
    await loop.run_in_executor(None, sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
