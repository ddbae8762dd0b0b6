"""This package holds the training loop that every model of drivecap's goes through."""
