"""The guard inside other agent frameworks."""
