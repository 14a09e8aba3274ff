"""Hosts own the clock, the threads, and the order "journal, then effect"."""
