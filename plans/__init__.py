"""Compiled plans, their scheduler, and proofs about them. Internal to `bdi`."""
