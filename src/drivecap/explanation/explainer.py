"""The explanation of one moment, by the rules or by a trained model that keeps to the facts."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from PIL import Image

from drivecap.errors import InputError
from drivecap.explanation import actions, causes
from drivecap.explanation.logged import EventFilter, LoggedDrives
from drivecap.explanation.pictures import FrontView, check_in_front, view_of
from drivecap.explanation.settings import ExplanationSettings
from drivecap.files import LIBRARY_MARK
from drivecap.library.folder import Library
from drivecap.library.opening import open_or_start
from drivecap.library.recordings import RENDERED, origin_of
from drivecap.maneuvers import DetectionSettings
from drivecap.scene import Camera, Scene
from drivecap.scene.plan import Plan

MODELS_TABLE = "06_models/explainers.parquet"
_ESTIMATED = "Road users are estimates from the front camera, and what it cannot see is unknown."
_NO_FRAME = "The camera has no footage of this time."


@dataclass(frozen=True)
class Explanation:
    """An action and its justification, by the rules or a model, with the plan drawn on the frame."""

    action: str
    justification: str
    by: Literal["rules", "model"]
    note: str
    origin: str  # of the frame
    overlay: Image.Image

    def as_json(self) -> dict[str, str]:
        """Return the fields that are text, without the picture."""
        return {name: value for name, value in vars(self).items() if name != "overlay"}


class Explainer:
    """The library's trained model, with the rules standing in where that model does not fit."""

    def __init__(self, root: Path, settings: ExplanationSettings, detection: DetectionSettings) -> None:
        """Look for trained models in the library at `root`. Without one there, the rules answer."""
        self._root = root.expanduser()
        self._settings = settings
        self._detection = detection
        self._loaded: dict[str, _TrainedModel] = {}

    def of_scene(
        self,
        scene: Scene,
        time_s: float,
        plan: Plan | None = None,
        camera: Camera | None = None,
        event_filter: EventFilter | None = None,
    ) -> Explanation:
        """Explain a log's own next seconds after `time_s`, or a planner's `plan` at that time."""
        trained = self._trained()
        around = None
        settings = trained.settings if trained else self._settings
        if plan and not 0 <= time_s <= scene.duration_s:
            raise InputError(
                f"{time_s:g} s lies outside {scene.log_id}, which lasts {scene.duration_s:.1f} s."
            )
        plan = plan and plan.until(settings.horizon_s)
        if plan and scene.poses is None:
            action = actions.action_of(plan)
        else:
            drive = LoggedDrives(scene, self._detection, settings.horizon_s, event_filter).at(time_s)
            if plan:
                plan = drive.with_map(plan, time_s)
                action = actions.action_of(plan)
            else:
                plan = drive.plan(time_s)
                action = drive.action(plan, time_s)
            around = drive.surroundings(time_s)
        view = view_of(scene, time_s, settings.history_s, camera)
        answer = self._explain(
            trained, view, plan, action, around, RENDERED if view.is_stand_in else origin_of(scene)
        )
        limits = [_ESTIMATED] * bool(around and around.is_estimate) + [_NO_FRAME] * view.is_stand_in
        return replace(answer, note=" ".join([*limits, answer.note]))

    def of_picture(self, view: FrontView, plan: Plan) -> Explanation:
        """Explain a planner's plan from a picture alone, with no tracks to check the reason against."""
        trained = self._trained()
        plan = plan.until((trained.settings if trained else self._settings).horizon_s)
        return self._explain(trained, view, plan, actions.action_of(plan), None, "real")

    def _explain(
        self,
        trained: "_TrainedModel | None",
        view: FrontView,
        plan: Plan,
        action: actions.Action,
        around: causes.Surroundings | None,
        origin: str,
    ) -> Explanation:
        check_in_front(plan, view.calibration)
        speed_chart = (trained.settings if trained else self._settings).speed_chart
        streams = view.streams(plan, speed_chart)
        rule = causes.justification(action, around)

        def by_rules(why: str) -> Explanation:
            note = f"{why}, so this comes from the rules."
            return Explanation(action.sentence, rule, "rules", note, origin, streams["overlay"])

        if trained is None:
            return by_rules("No trained model is in use")
        if view.is_stand_in:
            return by_rules("The model needs a frame")
        if origin not in trained.origins:
            return by_rules(
                f"The model learned from {' and '.join(trained.origins)} frames, and this one is {origin}"
            )
        said_action, said_why = trained.explain(streams)
        if not action.allows(said_action) or not said_why:
            return by_rules("The model's action did not fit the plan")
        # A garbled rule sentence is no more to be trusted than a wrong one.
        if trained.learned_rules and (said_action != action.sentence or said_why not in causes.SENTENCES):
            return by_rules("The model's words did not pass the check")
        if around and trained.learned_rules and said_why != rule:
            return by_rules("The model's reason did not fit the tracks")
        is_checked = around and trained.learned_rules
        note = (
            "Checked against the plan and the tracks."
            if is_checked
            else "The reason is the model's reading of the picture, and is not checked."
        )
        return Explanation(said_action, said_why, "model", note, origin, streams["overlay"])

    def _trained(self) -> "_TrainedModel | None":
        if not (self._settings.answer_with and (self._root / LIBRARY_MARK).exists()):
            return None
        library = open_or_start(self._root)
        if not (self._root / MODELS_TABLE).exists():
            return None
        models = pd.read_parquet(self._root / MODELS_TABLE)
        row = next(models[models["variant"] == self._settings.answer_with].itertuples(), None)
        if row and row.path not in self._loaded:
            self._loaded = {row.path: _TrainedModel(library, row.path, row.origins.split())}
        return row and self._loaded[row.path]


class _TrainedModel:
    def __init__(self, library: Library, path: str, origins: list[str]) -> None:
        from drivecap.models.training.checkpoints import read_checkpoint

        self._library = library
        self._path = library.root / path
        self.origins = origins
        self.settings = ExplanationSettings.model_validate_json(
            read_checkpoint(self._path).recipe["settings"]
        )
        self.learned_rules = self.settings.texts is None

    @cached_property
    def _parts_and_model(self) -> tuple[Any, Any]:
        from drivecap.explanation.model import ExplanationModel
        from drivecap.explanation.parts import FrozenModels

        parts = FrozenModels(self.settings, self._library)
        return parts, ExplanationModel.load(self._path, parts)

    def explain(self, streams: dict[str, Image.Image]) -> tuple[str, str]:
        from drivecap.explanation.fusion import STREAMS_OF

        parts, model = self._parts_and_model
        names = STREAMS_OF[model.variant]
        tokens = parts.tokens_of([streams[name] for name in names])
        return model.explain(dict(zip(names, tokens[:, None], strict=True)))[0]
