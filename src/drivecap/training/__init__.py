"""The one training loop, which every model that drivecap trains goes through."""
