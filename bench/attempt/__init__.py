"""One attempt from start to bundle, and the running of many."""
