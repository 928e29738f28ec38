"""Checks and outcome, derived from sanitized evidence alone. Pure."""

from bench.judge.outcome import judge

__all__ = ["judge"]
