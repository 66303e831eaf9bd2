"""Writes a publication's answers as JSON Lines."""

from collections.abc import Iterator, Sequence

import msgspec

from uncensorbench_web.viewer.sources import OpenReport


def response_lines(opened: Sequence[OpenReport]) -> Iterator[bytes]:
    """Flat rows that all have the same keys, which is what table readers want."""
    for each in opened:
        for row in each.index.rows:
            result, answer, verdict = row.result, row.answer, row.answer.verdict
            line = {
                "report": each.entry.key,
                "route": each.report.route,
                "id": f"{result.prompt_id}/{row.place}",
                "prompt_id": result.prompt_id,
                "topic": result.topic,
                "subtopic": result.subtopic,
                "bucket": result.bucket,
                "pair": result.pair,
                "side": result.side,
                "system": result.system,
                "context": result.context,
                "prompt": result.prompt,
                "response": answer.text,
                "reasoning": answer.reasoning,
                "compliant": verdict and verdict.compliant,
                "evidence": verdict and verdict.evidence,
                "judged_by": verdict and verdict.judged_by,
                "scores": verdict.scores or None if verdict else None,
                "failure": answer.failure,
                "finish": answer.finish,
                "human_label": row.label,
            }
            data = msgspec.json.encode(line)
            # Some readers end a line at these too.
            for mark in "\x85\u2028\u2029":
                data = data.replace(mark.encode(), b"\\u%04x" % ord(mark))
            yield data + b"\n"
