"""Simulated providers, scripted models and scripted agents."""
