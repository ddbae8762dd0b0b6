"""What a search is limited to."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drivecap.config.settings import Settings

Measure = Annotated[float | None, Field(ge=0)]


class Filters(Settings):
    """The sources, times and events that a search is limited to."""

    sources: tuple[str, ...] = ()  # names or ids; a name may hold * and ?
    from_s: Measure = None
    to_s: Measure = None
    # A moment must hold one event that meets all of the rest.
    kinds: tuple[str, ...] = ()
    side: Literal["left", "right"] | None = None
    categories: tuple[str, ...] = ()  # such as truck, or BOX_TRUCK
    min_distance_m: Measure = None
    max_distance_m: Measure = None
    min_speed_mps: Measure = None  # the ego's
    max_speed_mps: Measure = None

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for low, high in (
            ("from_s", "to_s"),
            ("min_distance_m", "max_distance_m"),
            ("min_speed_mps", "max_speed_mps"),
        ):
            if None not in (pair := (getattr(self, low), getattr(self, high))) and pair[0] > pair[1]:
                raise ValueError(f"{low} is above {high}")
        return self

    @property
    def need_an_event(self) -> bool:
        """Whether any filter is about events, so that a moment must hold one."""
        return bool(self.model_dump(exclude_defaults=True).keys() - {"sources", "from_s", "to_s"})
