"""This package infers the road's course and lanes from how vehicles drive, wherever no map gives them.

`trails` gathers the evidence, `course` fits the road's direction to it, `lanes` lays lanes along that course,
and `route` cuts the ego's drive into legs on those lanes.
"""
