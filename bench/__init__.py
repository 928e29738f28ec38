"""Agent Bench: witnessed attempts by coding agents to integrate an email API."""

__version__ = "0.1.0"
