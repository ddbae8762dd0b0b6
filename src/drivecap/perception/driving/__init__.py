"""Measuring a drive from a camera on the car: its motion, its lane, and where others are on the ground."""
