"""Reads a provider's requests and replies as the provider would. Pure."""
