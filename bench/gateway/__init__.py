"""The witness: all traffic leaves a sandbox through here."""
