"""A program as a graph, and that graph as Mermaid or DOT."""
