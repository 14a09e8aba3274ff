"""The HTTP routes of `bdi serve`, over any `Backend`."""
