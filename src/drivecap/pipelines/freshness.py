"""Which of a library's tables still follow from the ones before them."""

from dataclasses import dataclass

import pandas as pd

from drivecap.clips.logs import Scenes
from drivecap.errors import InputError
from drivecap.tables import is_made_from

TABLES = ["scenes", "clips", "events", "facts", "captions", "examples", "checkpoints"]


@dataclass(frozen=True)
class Tables:
    """Pipelines can run one at a time, so a later table may be missing or left from another source."""

    scenes: Scenes
    clips: pd.DataFrame
    events: pd.DataFrame
    facts: pd.DataFrame | None = None
    captions: pd.DataFrame | None = None
    examples: pd.DataFrame | None = None
    checkpoints: pd.DataFrame | None = None

    def is_current(self, pipeline: str) -> bool:
        if pipeline in ("preprocessing", "detection"):
            made, logs = self.clips if pipeline == "preprocessing" else self.events, self.scenes.logs
            # Libraries of 0.1.0 hold whole paths, also of the sources inside them.
            whole = logs.assign(path=[str(source.path) for source in self.scenes.sources.values()])
            return is_made_from(made, logs) or is_made_from(made, whole)
        if self.facts is None or self.captions is None:
            return False
        if pipeline == "captioning":
            return (
                self.is_current("preprocessing")
                and self.is_current("detection")
                and is_made_from(self.facts, self.clips, self.events)
                and is_made_from(self.captions, self.clips, self.facts)
            )
        return (
            self.is_current("captioning")
            and self.examples is not None
            and self.checkpoints is not None
            and is_made_from(self.examples, self.clips, self.captions)
            and is_made_from(self.checkpoints, self.examples)
        )

    def require(self, *pipelines: str) -> None:
        if stale := [pipeline for pipeline in pipelines if not self.is_current(pipeline)]:
            raise InputError(f"The library has no current results of {stale[0]}; run that pipeline first.")
