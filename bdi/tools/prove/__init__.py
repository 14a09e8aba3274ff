"""Proofs that an agent has no deadlock, can reach its goals, and keeps every `never`."""
