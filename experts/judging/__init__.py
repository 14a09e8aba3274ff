"""What to ask a model, and what to make of its answer. Nothing here does I/O."""
