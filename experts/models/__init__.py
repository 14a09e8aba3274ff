"""Clients of language models. Each makes one try, and leaves time and retries to its host."""
