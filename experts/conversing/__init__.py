"""A conversation as data: its transcript, its requests, and the judging of its replies."""
