"""This package chooses where MLflow keeps runs, and records one run for each model."""
