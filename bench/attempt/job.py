"""Until every caller has the new name."""

from bench.attempt.ready import ReadyAttempt

Job = ReadyAttempt
