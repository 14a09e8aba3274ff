"""The rule engine, its proofs, and the judging of a model's answers. Internal to `bdi`."""
