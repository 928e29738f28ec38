"""A benchmark repository on disk: writing, reading and verifying what it stores."""
