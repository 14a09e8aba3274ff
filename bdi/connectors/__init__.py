"""Each room turns another system's events into inputs, and outputs into its writes."""
