"""`bench verify`: all that a repository's files, and their difference from a base, can show to be wrong."""

from bench.study.verify.fault import Fault
from bench.study.verify.inspection import Report, verify

__all__ = ["Fault", "Report", "verify"]
