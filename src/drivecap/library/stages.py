"""Every stage whose results the library keeps, with its folder and its version."""

from dataclasses import dataclass, replace
from typing import Any

from drivecap.files import digest


@dataclass(frozen=True)
class Stage:
    """One step of work, whose results are stored under a digest of all that they depend on."""

    label: str
    area: str  # its folder in the library
    # The release in which its results last changed. Setting it redoes this stage, and a later stage only
    # where that stage's inputs then differ.
    version: str = ""

    def key(self, *inputs: Any) -> str:
        """Return the name under which the result for these `inputs` is stored."""
        return digest(*([self.version] if self.version else []), *inputs)


TRACKS = Stage("Reading", "03_primary/tracks", "0.3.0")
# These serve until their sources have been read again.
EARLIER_TRACKS = replace(TRACKS, version="0.2.0")
SCANS = Stage("Scanning", "03_primary/scans", "0.3.0")
OBSERVATIONS = Stage("Tracking", "03_primary/observations", "0.2.0")
PERCEIVED_TRACKS = Stage("Placing road users", "03_primary/perceived_tracks", "0.2.0")
FRAMES = Stage("Cutting clips", "03_primary/frames", "0.1.0")
EVENTS = Stage("Detecting", "03_primary/events", "0.3.0")
VIEWPOINT_EVENTS = Stage("Detecting from the viewpoint", "03_primary/viewpoint_events", EVENTS.version)
FACTS = Stage("Matching events to clips", "04_feature/facts", "0.1.0")
IN_VIEW = Stage("Finding who is in view", "04_feature/in_view", "0.2.0")
CAPTIONS = Stage("Captioning", "04_feature/captions", "0.3.0")
PLANS = Stage("Drawing plans", "04_feature/plans", "0.3.0")
PICTURE_FEATURES = Stage("Embedding pictures", "04_feature/features")
FORMAT_1_IDS = Stage("Finding the recordings of earlier labels", "02_intermediate/format_1_ids")
STATES = Stage("Following road users", "index/states", "0.3.0")
CROPS = Stage("Embedding road users", "index/crops")
MOTION = Stage("Embedding motion", "index/motion")
CLOSE_UPS = Stage("Looking closely", "index/close_ups")
PREVIEWS = Stage("Converting footage", "index/previews", "0.3.0")
VECTORS = Stage("Indexing", "index/pending")
# These have a subfolder for each recording, which goes when the recording does.
FOR_EACH_RECORDING = (
    TRACKS,
    SCANS,
    OBSERVATIONS,
    PERCEIVED_TRACKS,
    FRAMES,
    EVENTS,
    VIEWPOINT_EVENTS,
    FACTS,
    IN_VIEW,
    CAPTIONS,
    PLANS,
    PICTURE_FEATURES,
    FORMAT_1_IDS,
    STATES,
    CROPS,
    MOTION,
    CLOSE_UPS,
)

ANSWERS = Stage("Asking the VLM", "04_feature/answers")
TEXT_FEATURES = Stage("Embedding texts", "04_feature/texts")
PLACE_FEATURES = Stage("Describing places", "04_feature/places")
CHECKPOINTS = Stage("Training", "06_models")
MODEL_SCORES = Stage("Scoring", "07_model_output/models", "0.1.0")
WINS = Stage("Comparing with the base model", "06_models")
PREDICTIONS = Stage("Explaining", "06_models")
STABILITY = Stage("Checking stability", "07_model_output")
