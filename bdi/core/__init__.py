"""The agent itself: `Run.step(input) -> records`, with no I/O of any kind."""
