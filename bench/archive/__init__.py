"""A benchmark repository on disk: reading and writing what it stores."""
