"""Events files as tests: finding them, running them, and what they leave unexercised."""
