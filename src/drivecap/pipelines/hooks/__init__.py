"""What happens around a Kedro run."""
