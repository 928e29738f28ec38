"""Frozen records: everything that is stored, or passed from one stage to the next."""
