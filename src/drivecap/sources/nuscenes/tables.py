"""The tables of one version of nuScenes, joined and kept as arrays, so that all its scenes share them."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivecap.errors import InputError
from drivecap.sources.limits import reading
from drivecap.sources.nuscenes.records import read_records, record_batches

_log = logging.getLogger(__name__)

_REQUIRED = ("scene", "sample", "calibrated_sensor", "sample_data", "ego_pose")
_OF_BOXES = ("category", "instance", "sample_annotation")
TABLES = (*_REQUIRED, *_OF_BOXES, "log", "sensor", "attribute")
_TEXT = pa.string()
_POSE = {"rotation": pa.list_(pa.float64(), 4), "translation": pa.list_(pa.float64(), 3)}


@dataclass(frozen=True)
class Tables:
    """The tables that drivecap uses of a version. The column `scene` is a row number in `scenes`."""

    scenes: pa.Table  # name, location (null if unknown)
    samples: pa.Table  # scene, timestamp
    mounts: pa.Table  # channel, modality, rotation, translation, camera_intrinsic
    readings: pa.Table  # scene, mount, timestamp, filename, width, height, the ego's rotation, translation
    boxes: pa.Table  # scene, timestamp, instance, rotation, translation, size, ridden (null if unknown)
    instances: pa.Table  # token, category


def scene_names(folder: Path) -> list[str]:
    """Return the names of a version's scenes, which needs none of the large tables."""
    return _scene_names(folder, _file_version(folder / "scene.json"))


def check_complete(folder: Path) -> None:
    """Refuse a version that lacks any table that it needs, and name them all."""
    if missing := _missing(folder, _REQUIRED):
        raise InputError(f"{folder.name} lacks {missing}")


def read_tables(folder: Path) -> Tables:
    """Return a version's tables. They are parsed again only if a file has changed."""
    paths = (folder / f"{name}.json" for name in TABLES)
    result = _tables_or_cause(folder, tuple(_file_version(path) for path in paths if path.exists()))
    if isinstance(result, str):
        raise InputError(result)
    return result


def vectors(column: pa.ChunkedArray) -> np.ndarray:
    """Return a column of lists of one length as an (N, length) array."""
    return pc.list_flatten(column).to_numpy().reshape(-1, column.type.list_size)


def _missing(folder: Path, tables: tuple[str, ...]) -> str:
    return ", ".join(f"{name}.json" for name in tables if not (folder / f"{name}.json").exists())


def _file_version(path: Path) -> tuple[int, int]:
    with reading(path, is_streamed=True) as version:
        return version


@lru_cache(maxsize=8)
def _scene_names(folder: Path, _version: tuple[int, int]) -> list[str]:
    return read_records(folder / "scene.json", {"name": _TEXT})["name"].to_pylist()


# Two, since the scenes of trainval and of test alternate in the order of their names.
@lru_cache(maxsize=2)
def _tables_or_cause(folder: Path, _versions: tuple[tuple[int, int], ...]) -> Tables | str:
    """Return the tables or their fault, so that 850 scenes do not each parse a gigabyte to find it."""
    try:
        return _Joiner(folder).tables()
    except InputError as error:
        return error.message
    finally:
        pa.default_memory_pool().release_unused()


class _Joiner:
    """A reader of the tables that replaces the tokens which link them with row numbers."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def tables(self) -> Tables:
        """Return all of the tables, joined."""
        scenes = self._read("scene", name=_TEXT, log_token=_TEXT)
        logs = self._optional("log", location=_TEXT)
        locations = logs["location"].take(pc.index_in(scenes["log_token"], logs["token"]))
        scenes = scenes.append_column("location", locations)
        if locations.null_count:
            _log.warning("In %s, log.json is missing or lacks a log, whose map is not used.", self._folder)
        samples = self._read("sample", timestamp=pa.int64(), scene_token=_TEXT)
        samples = samples.append_column("scene", _rows(samples, "scene", scenes))
        lens = pa.list_(pa.list_(pa.float64(), 3))
        mounts = self._read("calibrated_sensor", sensor_token=_TEXT, camera_intrinsic=lens, **_POSE)
        sensors = self._sensors(mounts)
        for name in ("channel", "modality"):
            mounts = mounts.append_column(name, sensors[name].take(_rows(mounts, "sensor", sensors)))
        readings = self._readings(samples, mounts)
        if missing := _missing(self._folder, _OF_BOXES):
            _log.warning("%s lacks %s, so its boxes are not read.", self._folder, missing)
            return Tables(scenes, samples, mounts, readings, pa.table({}), pa.table({}))
        categories = self._read("category", name=_TEXT)
        instances = self._read("instance", category_token=_TEXT)
        names = categories["name"].take(_rows(instances, "category", categories))
        instances = instances.append_column("category", names)
        return Tables(scenes, samples, mounts, readings, self._boxes(samples, instances), instances)

    def _read(self, table: str, /, **columns: pa.DataType) -> pa.Table:
        return read_records(self._folder / f"{table}.json", {"token": _TEXT, **columns})

    def _optional(self, table: str, /, **columns: pa.DataType) -> pa.Table:
        if _missing(self._folder, (table,)):
            return pa.schema({"token": _TEXT, **columns}).empty_table()
        return self._read(table, **columns)

    def _sensors(self, mounts: pa.Table) -> pa.Table:
        """Return the sensors. Without their table, the folders of their files name them."""
        if not _missing(self._folder, ("sensor",)):
            return self._read("sensor", channel=_TEXT, modality=_TEXT)
        channels = dict.fromkeys(mounts["sensor_token"].to_pylist(), "")
        columns = {"calibrated_sensor_token": _TEXT, "filename": _TEXT}
        for batch in record_batches(self._folder / "sample_data.json", columns):
            tokens = mounts["sensor_token"].take(_rows(batch, "calibrated_sensor", mounts))
            files = dict(zip(tokens.to_pylist(), batch["filename"].to_pylist(), strict=True))
            channels |= {token: Path(name).parent.name for token, name in files.items()}
        kinds = [name.lower().partition("_")[0].replace("cam", "camera") for name in channels.values()]
        return pa.table({"token": list(channels), "channel": list(channels.values()), "modality": kinds})

    def _readings(self, samples: pa.Table, mounts: pa.Table) -> pa.Table:
        """Return each picture and lidar sweep with the ego's pose. The radars' add nothing."""
        columns = dict.fromkeys(
            ("sample_token", "calibrated_sensor_token", "ego_pose_token", "filename"), _TEXT
        )
        columns |= {"timestamp": pa.int64(), "width": pa.int32(), "height": pa.int32()}
        is_used = pc.not_equal(mounts["modality"], "radar")
        batches = []
        for batch in record_batches(self._folder / "sample_data.json", columns):
            mount = _rows(batch, "calibrated_sensor", mounts)
            scene = samples["scene"].take(_rows(batch, "sample", samples))
            batch = batch.drop_columns(["sample_token", "calibrated_sensor_token"])
            batches.append(
                batch.append_column("mount", mount).append_column("scene", scene).filter(is_used.take(mount))
            )
        readings = pa.concat_tables(batches)
        poses = self._read("ego_pose", **_POSE)
        poses = poses.select(list(_POSE)).take(_rows(readings, "ego_pose", poses))
        for name in _POSE:
            readings = readings.append_column(name, poses[name])
        return readings.drop_columns("ego_pose_token")

    def _boxes(self, samples: pa.Table, instances: pa.Table) -> pa.Table:
        attributes = self._optional("attribute", name=_TEXT)
        with_rider = attributes["token"].filter(pc.equal(attributes["name"], "cycle.with_rider"))
        columns = {"sample_token": _TEXT, "instance_token": _TEXT, "attribute_tokens": pa.list_(_TEXT)}
        columns |= {"size": pa.list_(pa.float64(), 3), **_POSE}
        batches = []
        for batch in record_batches(self._folder / "sample_annotation.json", columns):
            sample = samples.select(["scene", "timestamp"]).take(_rows(batch, "sample", samples))
            tokens = batch["attribute_tokens"]
            riders = pc.list_parent_indices(tokens).filter(pc.is_in(pc.list_flatten(tokens), with_rider))
            ridden = np.isin(np.arange(len(batch)), riders.to_numpy())
            joined = {
                "instance": _rows(batch, "instance", instances),
                "ridden": ridden if len(attributes) else pa.nulls(len(batch), pa.bool_()),
                **{name: sample[name] for name in sample.column_names},
                **{name: batch[name] for name in ("size", *_POSE)},
            }
            batches.append(pa.table(joined))
        return pa.concat_tables(batches)


def _rows(table: pa.Table, name: str, target: pa.Table) -> pa.ChunkedArray:
    """Return the row of `target` to which each token in the column `NAME_token` points."""
    tokens = table[f"{name}_token"]
    rows = pc.index_in(tokens, target["token"])
    if rows.null_count:
        token = tokens.filter(rows.is_null())[0]
        raise InputError(f"{name}.json has no record {token}, to which another table refers")
    return rows
