"""From raw evidence to what a bundle holds: sanitized whole, then cut to size."""

from bench.attempt.export.contents import export

__all__ = ["export"]
