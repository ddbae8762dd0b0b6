"""The detector's thresholds, which conf/base/parameters_detection.yml describes."""

from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from drivecap.config import Settings

Degrees = Annotated[float, Field(gt=0, lt=180)]
Reach = Annotated[float, Field(gt=0, le=1000)]
Share = Annotated[float, Field(ge=0, le=1)]


class LookAhead(Settings):
    """The thresholds for how far ahead of the ego other road users are followed."""

    horizon_s: NonNegativeFloat = 4.0
    min_m: Reach = 80.0
    max_m: Reach = 150.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_m > self.max_m:
            raise ValueError("min_m must not exceed max_m")
        return self


class Tracking(Settings):
    """The thresholds for how tracks are smoothed, joined and merged."""

    smoothing_s: Annotated[float, Field(ge=0.1, le=5)] = 0.4
    min_travel_m: NonNegativeFloat = 2.0
    fragment_gap_s: NonNegativeFloat = 1.0
    fragment_miss_m: NonNegativeFloat = 2.0
    duplicate_s: NonNegativeFloat = 1.0


class Matching(Settings):
    """The costs and tolerances for how a track is matched to lanes."""

    step_m: Annotated[float, Field(ge=0.1)] = 1.5
    heading_deg: Degrees = 35.0
    off_map_cost: PositiveFloat = 3.5
    neighbor_cost: NonNegativeFloat = 2.5
    jump_cost: NonNegativeFloat = 7.0
    link_gap_m: NonNegativeFloat = 1.0
    default_width_m: PositiveFloat = 3.5


class LaneCrossing(Settings):
    """The thresholds for when a vehicle has crossed the edge of a lane and stayed."""

    inside_widths: PositiveFloat = 0.5
    outside_widths: PositiveFloat = 0.6
    hold_s: NonNegativeFloat = 1.0
    return_s: NonNegativeFloat = 2.5
    junction_return_s: NonNegativeFloat = 4.0
    return_widths: NonNegativeFloat = 0.25
    reset_s: NonNegativeFloat = 0.5
    min_shift_m: NonNegativeFloat = 1.5
    min_depth_m: NonNegativeFloat = 0.4
    window_s: PositiveFloat = 5.0
    window_m: PositiveFloat = 20.0
    own_share: Share = 0.5
    max_angle_deg: Degrees = 50.0
    parallel_deg: Degrees = 20.0
    branch_deg: Degrees = 4.5

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.inside_widths > self.outside_widths:
            raise ValueError("inside_widths must not exceed outside_widths")
        return self


class Turns(Settings):
    """The thresholds for what counts as a turn."""

    min_angle_deg: Degrees = 45.0
    max_radius_m: PositiveFloat = 40.0
    under_way_deg: Degrees = 30.0
    swing_m: NonNegativeFloat = 10.0
    oncoming_deg: Degrees = 140.0


class Speeds(Settings):
    """The thresholds for what counts as standing, moving and braking."""

    stopped_mps: PositiveFloat = 0.5
    moving_mps: PositiveFloat = 2.0
    standstill_s: NonNegativeFloat = 0.5
    hard_braking_mps2: PositiveFloat = 3.0
    lead_braking_mps2: PositiveFloat = 2.0
    min_drop_mps: NonNegativeFloat = 3.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.stopped_mps > self.moving_mps:
            raise ValueError("stopped_mps must not exceed moving_mps")
        return self


class Passing(Settings):
    """The thresholds for what counts as passing a road user, or as crossing the ego's path."""

    max_apart_m: PositiveFloat = 5.5
    max_angle_deg: Degrees = 30.0
    walk_across_m: PositiveFloat = 1.0
    walk_angle_deg: Degrees = 30.0


class Following(Settings):
    """The thresholds for what counts as tailgating."""

    headway_s: PositiveFloat = 0.9
    hold_s: NonNegativeFloat = 3.0
    min_speed_mps: PositiveFloat = 8.0
    grace_s: NonNegativeFloat = 4.0


class Danger(Settings):
    """The thresholds for incidents and swerves."""

    ttc_s: PositiveFloat = 1.5
    required_mps2: PositiveFloat = 3.35
    evasive_mps2: PositiveFloat = 4.0
    pet_s: Annotated[float, Field(ge=0, le=5)] = 0.6
    street_pet_s: Annotated[float, Field(ge=0, le=3)] = 1.0
    swerve_mps2: PositiveFloat = 2.2


class Visibility(Settings):
    """The thresholds for when the front camera counts as seeing an actor."""

    within_s: NonNegativeFloat = 1.0
    min_share: Share = 0.15


class DetectionSettings(Settings):
    """All the parameters under `detection`."""

    range_m: Reach = 50.0
    viewpoint: str | None = None
    rules: tuple[str, ...] = ()
    look_ahead: LookAhead = LookAhead()
    tracking: Tracking = Tracking()
    matching: Matching = Matching()
    crossing: LaneCrossing = LaneCrossing()
    turns: Turns = Turns()
    speeds: Speeds = Speeds()
    passing: Passing = Passing()
    following: Following = Following()
    danger: Danger = Danger()
    visible: Visibility = Visibility()

    @field_validator("rules", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else () if value is None else value

    @property
    def reach_m(self) -> float:
        """The farthest distance at which any road user is followed."""
        return max(self.range_m, self.look_ahead.max_m)
