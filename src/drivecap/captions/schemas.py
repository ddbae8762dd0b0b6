"""The columns of the facts and captions tables."""

FACT_COLUMNS = {
    "clip_id": "str",
    "log_id": "str",
    "kind": "str",
    "side": "str",
    "track_id": "str",
    "category": "str",
    "letter": "str",  # A, B, ... in order of appearance; empty for the ego
    "time_s": "float64",  # from the clip's start
    "distance_m": "float64",
    "crop": "str",  # a picture of the actor alone; empty unless the camera saw it well
    "marked_frames": "object",  # the clip's pictures around its events, with the actors marked
}
CAPTION_COLUMNS = {
    "clip_id": "str",
    "log_id": "str",
    "origin": "str",
    "variant": "str",
    "text": "str",
    "verdict": "str",  # passed, failed, or unverified where there are no facts
    "problems": "str",
    "attempt": "str",  # checked and concise: first, retry or fallback
    "tokens": "int64",
    "cut": "bool",  # longer than the encoder reads
    "model": "str",
    "prompt": "str",
    "frames": "object",
}
