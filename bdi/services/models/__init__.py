"""Language models as a host sees them: choosing one, serving a run's asks, reusing answers."""
