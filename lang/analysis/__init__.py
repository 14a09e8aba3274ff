"""Checks of a whole agent or system, made on `lang.ir` once names and types are settled."""
