"""Each room reads the core through its views and observers."""
