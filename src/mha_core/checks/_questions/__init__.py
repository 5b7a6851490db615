"""The public half of each built-in question. Every module here is found by scanning."""
