"""The synchronous Python API: a thin shell of I/O around the core."""
