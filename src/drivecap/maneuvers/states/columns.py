"""The columns of the states table. A value that is missing is unknown."""

TICK_S = 0.5
CAMERA = "CAMERA"  # the category of the row that stands for a recording which has no ego
PLACES = ("junction", "crossing", "road", "bike_lane", "bus_lane", "vehicle_lane")

STATE_COLUMNS = {
    "track_id": "str",  # each tick has a row for `ego`
    "tick": "int32",
    "category": "str",
    **dict.fromkeys(("x_m", "y_m", "length_m", "width_m"), "float32"),
    "heading_rad": "float32",
    "course_rad": "float32",  # of its lane, if it drives along one, and else its heading
    **dict.fromkeys(("speed_mps", "acceleration_mps2", "lateral_acceleration_mps2"), "float32"),
    **dict.fromkeys(("moving", "parked", "against_traffic", "with_traffic"), "boolean"),
    **dict.fromkeys(("turning", "changing_lane"), "Int8"),  # 1 to the left, -1 to the right, and else 0
    # How far its center is from each of PLACES. That is 0 within one, and infinite if none is near.
    **{f"{place}_m": "float32" for place in PLACES},
    "prominence": "float32",  # from 0 to 1; how large it is in the picture, or how near
    "is_scaled": "bool",  # its meters are good enough to compare with a number
    "is_oriented": "bool",  # its heading is good enough to say what it faces
    "others_known": "bool",  # of the ego's row
}
VIEW_COLUMNS = {"track_id": "str", **dict.fromkeys(("time_s", "left", "top", "right", "bottom"), "float64")}

TOO_COARSE = "none was found, but the footage is too coarse to be sure of that"
