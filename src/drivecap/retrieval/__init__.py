"""Fine-tuning a video-text model on captions."""
