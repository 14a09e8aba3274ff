"""The guard of examples/retail, measured. See docs/guard.md."""
