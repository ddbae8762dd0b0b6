"""A video-text model, with its fine-tuning on captions and its metrics."""
