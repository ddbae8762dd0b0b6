"""Traffic studies from fixed cameras."""
