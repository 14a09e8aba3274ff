"""Runs compiled plans, whose whole state is plain data."""
