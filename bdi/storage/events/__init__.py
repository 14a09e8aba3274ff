"""Inputs as text: events files, JSON Lines and plant logs; reading, writing and playing them."""
