"""A video-text model whose video side reads tracks in the picture and the camera's motion."""
