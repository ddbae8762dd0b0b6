"""Writing moments as tables, clips or OpenLABEL files."""
