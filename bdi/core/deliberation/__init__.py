"""Goals: what is wanted, which plan serves it, and when that plan must stop. See `deliberator`."""
