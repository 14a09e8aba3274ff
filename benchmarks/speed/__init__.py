"""Speed and memory, measured beside rivals: `python -m benchmarks.speed`."""
