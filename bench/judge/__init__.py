"""Checks and outcome, derived from sanitized evidence alone. Pure."""
