"""Names and measures that several formats share, so that no format imports another."""

# A log that holds this file was generated, not recorded.
SYNTHETIC_MARK = "synthetic.json"
# Poses place the rear axle, and tracks place the center of the car.
CENTER_AHEAD_OF_AXLE_M = 1.42

# The names of table columns.
QUATERNION = ("qw", "qx", "qy", "qz")
SIZE = ("length_m", "width_m", "height_m")
INTRINSICS = ("width_px", "height_px", "fx_px", "fy_px", "cx_px", "cy_px")
