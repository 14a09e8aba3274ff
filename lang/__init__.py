"""The language: grammar, checker, diagnostics and expression code. Internal to `bdi`."""
