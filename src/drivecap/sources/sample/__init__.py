"""The built-in sample: seeded synthetic drives, written as Argoverse 2 Sensor logs."""
