"""Readings over time: scans, windowed signals and the calendar."""
