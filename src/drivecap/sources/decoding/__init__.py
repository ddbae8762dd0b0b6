"""Video files and pictures, sampled by time. Any format may use them as its footage."""
