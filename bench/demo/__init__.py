"""Rehearsals that show the whole path at work, in a scratch repository."""
