"""The places of stored results. Each is a file named by its stage's key, and a run makes the missing ones."""

import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from drivecap.counting import counted
from drivecap.files import atomic_together, digest
from drivecap.library.folder import Library
from drivecap.library.stages import CHECKPOINTS, FOR_EACH_RECORDING, Stage
from drivecap.progress import paced, progress_bar
from drivecap.slots import Slot, empty_folder

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Cache:
    """Where each stage's results lie in a library."""

    library: Library

    def slot(self, stage: Stage, name: str, *inputs: Any) -> Slot:
        """Return the slot of the stage's table for `name`, such as a model, with these inputs."""
        return Slot(self.library.root, f"{stage.area}/{name}", stage.key(*inputs))

    def file(self, stage: Stage, *inputs: Any, suffix: str, folder: str | None = None) -> Path:
        """Return the file of a result that is named by its inputs alone, and so is shared by all who ask."""
        return self.file_of_key(stage, stage.key(*inputs), suffix, folder)

    def file_of_key(self, stage: Stage, key: str, suffix: str, folder: str | None = None) -> Path:
        """Return the same file as `file` does, for a key that is already known."""
        return self.library.root / stage.area / (folder or key[:2]) / f"{key}{suffix}"

    def weights(self, name: str, *inputs: Any) -> Path:
        """Return the file of the model `name` that is trained from these inputs."""
        return self.file_of_key(CHECKPOINTS, "weights", ".safetensors", f"{name}-{CHECKPOINTS.key(*inputs)}")

    def fill_files(
        self,
        wanted: Mapping[Path, Item],
        compute: Callable[[Sequence[Item]], Iterable[Value]],
        save: Callable[[Value, Path], object],
        *,
        label: str,
        unit: str,
        batch_size: int,
        pace: tuple[object, float],
    ) -> None:
        """Compute the files of `wanted` that are missing, a batch at a time.

        `pace` names the kind of work and gives its typical seconds for each item, for the estimate of time.
        """
        missing = [path for path in wanted if not path.exists()]
        if not missing:
            return
        with (
            paced(self.library.paces, f"{label} {counted(len(missing), unit)}", len(missing), *pace),
            progress_bar(total=len(missing), desc=label, unit=unit, delay=2) as progress,
        ):
            for start in range(0, len(missing), batch_size):
                paths = missing[start : start + batch_size]
                _save_batch(paths, compute([wanted[path] for path in paths]), save)
                progress.update(len(paths))

    def forget(self, first_name: str, stages: Iterable[Stage] = FOR_EACH_RECORDING) -> None:
        """Delete the results of one recording. VLM answers and checkpoints stay."""
        for stage in stages:
            folder = self.library.root / stage.area / recording_folder(first_name)
            empty_folder(folder)
            shutil.rmtree(folder, ignore_errors=True)


def _save_batch(
    paths: Sequence[Path], values: Iterable[Value], save: Callable[[Value, Path], object]
) -> None:
    """Store all of a batch or none, since a model rounds an item differently in another batch."""
    try:
        with atomic_together(paths) as scratches:
            for value, scratch in zip(values, scratches, strict=True):
                save(value, scratch)
    except OSError:
        for path in paths:
            path.unlink(missing_ok=True)
        raise


def recording_folder(first_name: str) -> str:
    """Return the name of a recording's subfolder in each stage's area."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", first_name)[:48]
    return f"{readable}-{digest(first_name)[:8]}"
