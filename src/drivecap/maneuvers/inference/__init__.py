"""The road's course and lanes where no map gives them, inferred from how vehicles drive.

`trails` gathers the evidence, `course` fits the road's direction to it, and `lanes` lays lanes along it.
"""
