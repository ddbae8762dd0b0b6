"""Explanations of what the car is about to do, and why."""
