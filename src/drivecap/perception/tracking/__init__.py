"""The tracking of road users in the picture, on any kind of camera."""
