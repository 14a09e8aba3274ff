"""Changing a run's program in one step. `step` says how it works."""
