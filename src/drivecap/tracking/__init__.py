"""MLflow: where runs are kept, and one run for each model."""
