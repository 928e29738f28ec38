"""Turns stored records into the public site."""
