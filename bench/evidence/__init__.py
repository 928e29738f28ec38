"""From an attempt's journal to the sanitized evidence that a bundle holds."""
