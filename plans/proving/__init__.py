"""Proofs about plans: a search of states and timers, and a quick proof on the control flow."""
