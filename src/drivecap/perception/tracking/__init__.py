"""Following road users through the picture, on any kind of camera."""
