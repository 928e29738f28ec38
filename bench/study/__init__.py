"""A study from its plan to a pull request."""
