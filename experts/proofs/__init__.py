"""Proofs of what the rule engine concludes, and accounts of what it does not.

The engine keeps no derivations, so that running costs nothing for them. A proof is found again
from the engine's rows when it is asked for.
"""
