"""Proofs by induction, with z3: for any number of names, any queue, any batch and any value.

`model` turns an agent into a transition system that can do all that the agent can, and more.
`invariants` finds a fact that holds at its start, that every transition keeps, and that rules out
a `never`. So a proof here holds for the agent; a fault here may not be one, and only suggests
values for a real run to try.
"""
