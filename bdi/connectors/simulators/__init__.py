"""Ready-made hosts for standard simulators. Each simulator is imported only when it is used."""
