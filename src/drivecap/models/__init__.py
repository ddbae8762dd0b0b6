"""Pretrained encoders, detectors and VLMs, and the training loop."""
