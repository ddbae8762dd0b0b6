"""Traces: where everyone was, once a second. They tell whether two logs are the same drive."""

import io
from collections import Counter

import numpy as np
import pandas as pd

from drivecap.scene import EGO, STEP_S

# Mended boxes and poses move by less than this, and a vehicle in another lane is farther off.
_SAME_PLACE_M = 1.5
_TICKS_PER_SAMPLE = 10


def trace_of(tracks: pd.DataFrame) -> bytes | None:
    """Pack a recording's tracks, thinned to one sample a second. A video has none."""
    if tracks.empty:
        return None
    sampled = tracks[(tracks["time_s"] / STEP_S).round() % _TICKS_PER_SAMPLE == 0]
    return sampled[["time_s", "track_id", "category", "x_m", "y_m"]].to_parquet(
        index=False, compression="zstd"
    )


class Comparison:
    """An earlier trace, laid over a recording's tracks. Add `shift_s` to a time to get the recording's."""

    def __init__(self, trace: bytes, tracks: pd.DataFrame, shift_s: float) -> None:
        earlier = pd.read_parquet(io.BytesIO(trace))
        self._earlier_seconds = int((earlier["track_id"] == EGO).sum())
        at_tick = tracks.groupby((tracks["time_s"] / STEP_S).round().astype(int)).indices
        ids = tracks["track_id"].to_numpy(object)
        position_m = _position_m(tracks)
        velocity_mps = tracks["speed_mps"].to_numpy() * np.exp(1j * tracks["heading_rad"].to_numpy())
        # For each road user of the recording, the number of seconds at which the trace has nobody there.
        self._strangers = Counter[str]()
        parts = []
        for time_s, then in earlier.groupby("time_s"):
            tick = round((time_s + shift_s) / STEP_S)
            if (now := at_tick.get(tick)) is None:
                continue
            now_m = position_m[now] + velocity_mps[now] * (time_s + shift_s - tick * STEP_S)
            then_ids = then["track_id"].to_numpy(object)
            apart_m = np.abs(_position_m(then)[:, None] - now_m)
            apart_m[(then_ids == EGO)[:, None] != (ids[now] == EGO)] = np.inf
            # Of a rider and a motorcycle in one place, each is to be taken for itself.
            apart_m[(then_ids[:, None] == ids[now]) & (apart_m <= _SAME_PLACE_M)] = 0
            now_ids = np.where(apart_m.min(axis=1) <= _SAME_PLACE_M, ids[now][apart_m.argmin(axis=1)], "")
            self._strangers.update(set(ids[now]) - set(now_ids))
            parts.append(
                then.assign(now_id=now_ids, is_elsewhere=(now_ids == "") & np.isin(then_ids, ids[now]))
            )
        # `now_id` is who is at that sample's place in the recording, or empty if nobody is.
        samples = pd.concat(parts) if parts else earlier[:0].assign(now_id="", is_elsewhere=False)
        categories = tracks.drop_duplicates("track_id").set_index("track_id")["category"]
        self._samples = samples.assign(now_category=samples["now_id"].map(categories))

    @property
    def is_same_route(self) -> bool:
        """Whether the ego is where it was for most of the time that both cover."""
        return _share_found(self._samples[self._samples["track_id"] == EGO]) > 0.5

    @property
    def is_same_drive(self) -> bool:
        """Whether the recording covers most of the trace, with everyone as they were and nobody else.

        A track's first and last second may be missing, as they can fall between another clock's ticks.
        """
        samples = self._samples
        found = samples[samples["now_id"] != ""]
        misses = Counter(samples.loc[samples["now_id"] == "", "track_id"]) | self._strangers
        return bool(
            2 * (samples["track_id"] == EGO).sum() > self._earlier_seconds
            and not samples["is_elsewhere"].any()
            and (found["category"] == found["now_category"]).all()
            and max(misses.values(), default=0) <= 2
        )

    def follower(self, track_id: str, start_s: float, end_s: float) -> str | None:
        """Return the id of whoever now drives as `track_id` did in a stretch of the trace, if anyone does."""
        samples = self._between(start_s, end_s)
        now_ids = samples.loc[samples["track_id"] == track_id, "now_id"]
        return now_ids.mode()[0] if len(now_ids) and (now_ids != "").all() else None

    def has_same_traffic(self, start_s: float, end_s: float) -> bool:
        """Tell whether, in a stretch of the trace, most road users are still there and none is elsewhere."""
        samples = self._between(start_s, end_s)
        others = samples[samples["track_id"] != EGO]
        return others.empty or (_share_found(others) > 0.5 and not others["is_elsewhere"].any())

    def _between(self, start_s: float, end_s: float) -> pd.DataFrame:
        return self._samples[self._samples["time_s"].between(start_s, end_s)]


def _position_m(rows: pd.DataFrame) -> np.ndarray:
    return rows["x_m"].to_numpy() + 1j * rows["y_m"].to_numpy()


def _share_found(samples: pd.DataFrame) -> float:
    return float((samples["now_id"] != "").mean()) if len(samples) else 0.0
