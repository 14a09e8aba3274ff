"""Turns checked expressions and conditions into Python source."""
