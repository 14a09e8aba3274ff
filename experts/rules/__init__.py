"""Stratified Datalog, kept up to date as facts come and go."""
