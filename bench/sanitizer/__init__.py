"""Finds and replaces secrets and private values before anything is published."""
