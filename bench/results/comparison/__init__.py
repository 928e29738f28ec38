"""Compares two arms, provider by provider. An arm is one study's attempts under one condition."""
