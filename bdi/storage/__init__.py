"""Inputs and records as bytes, and back."""
