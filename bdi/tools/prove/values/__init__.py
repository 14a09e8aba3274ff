"""Few values that stand for all: what the world sends, and what arithmetic makes of it."""
