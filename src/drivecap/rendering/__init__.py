"""Drawing: views of a scene from the driver's seat and from above."""
