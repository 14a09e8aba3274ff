"""A server's store: the journals of many runs, and its tokens, in one SQLite or PostgreSQL."""
