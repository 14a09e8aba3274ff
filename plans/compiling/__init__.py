"""Compiles plans to blocks: Python functions that run from one waiting point to the next."""
