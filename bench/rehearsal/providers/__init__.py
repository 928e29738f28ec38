"""Simulated providers. One simulator plays them all, from the examples in each provider's file."""

from bench.rehearsal.providers.simulator import Simulator, account_states, simulate

__all__ = ["Simulator", "account_states", "simulate"]
