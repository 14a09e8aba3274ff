"""Cases run many times against a model: their figures, the report, and cases from journals."""
