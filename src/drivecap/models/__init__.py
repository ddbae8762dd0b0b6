"""This package runs pretrained models and endpoints, behind one interface for encoders and one for VLMs."""
