"""The road's course and lanes where no map gives them, inferred from how vehicles drive.

`trails` gathers the evidence, `course` fits the road's direction to it, `lanes` lays lanes along that course,
and `route` cuts the ego's drive into legs on those lanes.
"""
