"""Each room parses a request, calls one thing below, and shows the result."""
