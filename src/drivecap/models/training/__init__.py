"""The training loop that all of drivecap's models share."""
