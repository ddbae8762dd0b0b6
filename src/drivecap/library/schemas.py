"""The library's tables: where each lies, and its columns."""

from dataclasses import dataclass

from drivecap import maneuvers
from drivecap.scene.perception import EDGES
from drivecap.tables import Schema

TRACK_COLUMNS = {
    "recording_id": "str",
    "time_s": "float64",
    "track_id": "str",  # `ego` is the recording car
    "category": "str",
    **dict.fromkeys(("x_m", "y_m", "z_m", "heading_rad", "length_m", "width_m", "height_m"), "float64"),
    "speed_mps": "float64",
}
# What footage shows of a road user. Meters are estimates, and NaN where they cannot be told.
PERCEIVED_COLUMNS = {
    **{name: kind for name, kind in TRACK_COLUMNS.items() if name != "recording_id"},
    **dict.fromkeys(EDGES, "float64"),
    **dict.fromkeys(("ahead_m", "left_m"), "float64"),
    "score": "float64",  # the detector's; NaN between its detections
    "confidence": "float64",  # in the category
    **dict.fromkeys(("color", "body", "direction", "state", "detector"), "str"),
}
EVENT_COLUMNS = {**maneuvers.EVENT_COLUMNS, "picture": "str", "recording_id": "str"}
WINDOW_COLUMNS = {
    "clip_id": "str",
    "log_id": "str",
    "camera": "str",
    "start_s": "float64",
    "end_s": "float64",
    "frame_times_s": "object",
    "frames": "object",  # paths inside the library
    "ego_speed_mps": "float64",
}
CLIP_COLUMNS = {**WINDOW_COLUMNS, "origin": "str", "split": "str", "recording_id": "str"}
SHOWN_EVENT_COLUMNS = {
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
FACT_COLUMNS = {
    **SHOWN_EVENT_COLUMNS,
    "wording": "str",  # of a user's own kind
    "recording_id": "str",
}
WRITTEN_CAPTION_COLUMNS = {
    "clip_id": "str",
    "log_id": "str",
    "origin": "str",
    "variant": "str",
    "text": "str",
    "verdict": "str",  # passed, failed, or unverified where something in it is not backed
    "problems": "str",
    "attempt": "str",  # checked and concise: first, or fallback if nothing of the VLM's draft is kept
    "tokens": "int64",
    "cut": "bool",  # longer than the encoder reads
    "model": "str",
    "prompt": "str",
    "frames": "object",
}
CAPTION_COLUMNS = {
    **WRITTEN_CAPTION_COLUMNS,
    "start_s": "float64",
    "end_s": "float64",
    "events_key": "str",  # a digest of the events that the clip held when the caption was written
    "recording_id": "str",
}
PAIR_COLUMNS = {
    "variant": "str",
    "role": "str",  # train or gallery
    "clip_id": "str",
    "log_id": "str",
    "origin": "str",
    "start_s": "float64",
    "end_s": "float64",
    "frames": "object",
    "text": "str",
    "kinds": "object",
}
EXAMPLE_COLUMNS = {**PAIR_COLUMNS, "recording_id": "str"}
CHECKPOINT_COLUMNS = {
    "variant": "str",
    "path": "str",  # inside the library
    "encoder": "str",
    "mode": "str",
    "pooling": "str",
    "train_clips": "int64",
    "run_id": "str",  # MLflow's
    "history": "str",  # JSON: the figures of each epoch
}
# Of a clip's captions, search shows the first of these that passed its check, or else that did not fail.
BEST_FIRST = ("checked", "concise", "enriched", "default", "vlm_only", "rules")


@dataclass(frozen=True, eq=False)
class Table:
    """One of the library's tables."""

    name: str
    path: str
    columns: Schema
    pipeline: str  # the one that makes it
    inputs: tuple["Table", ...] = ()  # its rows are current while theirs say what they said then
    incidental: tuple[str, ...] = ()  # the columns that nothing is made from


_NAMES = ("log_id", "clip_id")
_TOLD_OF_AN_EVENT = ("kind", "side", "track_id", "category", "time_s", "distance_m")

# These cover every recording of the library.
CLIPS = Table("clips", "03_primary/clips.parquet", CLIP_COLUMNS, "preprocessing", (), (*_NAMES, "split"))
EVENTS = Table(
    "events",
    "03_primary/events.parquet",
    EVENT_COLUMNS,
    "detection",
    incidental=tuple(name for name in EVENT_COLUMNS if name not in _TOLD_OF_AN_EVENT),
)
FACTS = Table("facts", "04_feature/facts.parquet", FACT_COLUMNS, "captioning", (CLIPS, EVENTS), _NAMES)
CAPTIONS = Table(
    "captions", "04_feature/captions.parquet", CAPTION_COLUMNS, "captioning", (CLIPS, EVENTS, FACTS), _NAMES
)
TABLES = {each.name: each for each in (CLIPS, EVENTS, FACTS, CAPTIONS)}
# These are about the latest run.
EXAMPLES = Table(
    "examples", "05_model_input/examples.parquet", EXAMPLE_COLUMNS, "finetuning", (CLIPS, CAPTIONS)
)
CHECKPOINTS = Table(
    "checkpoints", "06_models/checkpoints.parquet", CHECKPOINT_COLUMNS, "finetuning", (EXAMPLES,), ("run_id",)
)
RUN_TABLES = (EXAMPLES, CHECKPOINTS)

# The ledger's names for what has no table of its own: road users' states, and what the index holds.
STATES_TABLE, INDEX_TABLE = "states", "index"

LOGS_PATH = "02_intermediate/logs.parquet"
PROGRESS_PATH = "02_intermediate/progress.parquet"
PROGRESS_COLUMNS = dict.fromkeys(("first_name", "table", "recording_id", "state", "key", "details"), "str")
