"""The checked program: what the checker gives, and what every compiler and tool reads.

Names are resolved, constants and an agent's parameters are folded in, and every
conversion from Int to Float is explicit. Within one rule, or one plan with its handlers,
a variable name means one variable: the checker renames a second `x` to `x'2`.
"""
