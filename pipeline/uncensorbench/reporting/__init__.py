"""Builds an evaluation's report from its stored answers and verdicts. It makes no call."""
