"""A drive as a camera on the car measures it: its motion, its lane, and others' places on the ground."""
