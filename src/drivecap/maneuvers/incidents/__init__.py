"""The evidence of a crash or a near miss, in measured tracks and in footage."""
