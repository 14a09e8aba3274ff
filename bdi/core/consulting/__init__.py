"""The model layer inside the core: asks as effects, answers as inputs, budgets in between."""
