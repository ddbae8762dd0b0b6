"""Scoring what perception finds in real footage against labels that it has not seen."""
