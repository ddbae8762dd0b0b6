"""What footage shows: who is in the picture, how the camera moves, and where the lanes are."""
