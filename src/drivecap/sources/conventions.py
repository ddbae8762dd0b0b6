"""Names and measures that several formats share, so that no format imports another."""

# A log that holds this file was generated, not recorded.
SYNTHETIC_MARK = "synthetic.json"
# So was a video that has this comment in its metadata.
SYNTHETIC_COMMENT = "Synthetic footage, drawn by drivecap"
# Poses place the rear axle, and tracks place the center of the car.
CENTER_AHEAD_OF_AXLE_M = 1.42

# The names of table columns.
QUATERNION = ("qw", "qx", "qy", "qz")
SIZE = ("length_m", "width_m", "height_m")
INTRINSICS = ("width_px", "height_px", "fx_px", "fy_px", "cx_px", "cy_px")

# Among the cameras whose pictures are wanted from a bucket, this stands for all that a log has.
EVERY_CAMERA = "*"
# Sensors start at slightly different times, and that alone does not move a log's time 0.
_LONGEST_LEAD_S = 1.0


def tracks_are_late(lead_s: float) -> bool:
    """Return whether a log starts at its first pose, which comes `lead_s` before its first track row.

    Otherwise it starts at that row.
    """
    return round(lead_s, 5) > _LONGEST_LEAD_S
