"""A kill or a full disk, at any moment, costs only the work in flight."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import time
from itertools import count
from pathlib import Path

import pytest

from tests.running import assert_same_outputs, drivecap, run_in_own_group
from tests.videos import write_road

KILLS = 20


@pytest.fixture(scope="module")
def start():
    """Starts the command with its imports done, so that kills fall on work."""
    context = multiprocessing.get_context("forkserver")
    slow = ("settings", "captions.engine", "models.vlm.local", "retrieval.training", "reports.pages.page")
    slow += ("perception.observing", "perception.filling", "models.objects.transformers_detector")
    context.set_forkserver_preload(["tests.running", *(f"drivecap.{name}" for name in slow)])

    def started(*arguments):
        (process := context.Process(target=run_in_own_group, args=arguments)).start()
        return process

    return started


def answers(library):
    """A batch that a kill leaves in `batches` is no answer's own file; the next run files it away."""
    return {path: path.stat().st_mtime_ns for path in library.glob("04_feature/answers/??/[!.]*")}


def test_twenty_kills_end_in_the_outputs_of_an_undisturbed_run(
    start, sample_folder, tiny, tiny_perception, tmp_path
):
    source, calm, library = shutil.copytree(sample_folder, tmp_path / "in"), tmp_path / "a", tmp_path / "b"
    write_road(source / "road.mp4", red=(3, 5))
    command = [
        "run",
        source,
        "--params",
        f"{tiny},{tiny_perception},finetuning.save_every_s=0,finetuning.variants=[rules,checked]",
    ]
    (undisturbed := start(*command, "--library", calm)).join()
    assert undisturbed.exitcode == 0

    # A restart skips ahead, so a moment of that run is found again by the last file before it.
    files = [calm / "drivecap-library.json", *(path for path in calm.glob("0*/*/*/*") if path.is_file())]
    written = sorted((path.stat().st_mtime, path.relative_to(calm)) for path in files)
    rng, end_s = (
        random.Random(int(os.environ.get("KILL_SEED", 0))),
        (calm / "index/catalog.db").stat().st_mtime,
    )
    moments_s, kills, finished = sorted(rng.uniform(written[0][0], end_s) for _ in range(KILLS)), 0, {}
    while kills < KILLS:
        written_s, path = max(each for each in written if each[0] <= moments_s[kills])
        run = start(*command, "--library", library)
        while run.is_alive() and not (library / path).exists():
            time.sleep(0.005)
        run.join(moments_s[kills] - written_s)
        if run.is_alive():
            # Half of the kills leave the workers behind.
            (os.kill if kills % 2 else os.killpg)(run.pid, signal.SIGKILL)
        run.join()
        assert run.exitcode in (0, -signal.SIGKILL)
        if run.exitcode:
            kills += 1
        else:
            moments_s[kills] = (moments_s[kills] + written_s) / 2 - 0.01
        finished = answers(library) | finished
    (last := start(*command, "--library", library)).join()
    assert last.exitcode == 0
    assert finished and finished.items() <= answers(library).items()
    assert_same_outputs(library, calm)


def test_a_full_disk_stops_the_run_and_loses_nothing(finished, sample_folder, tiny, tmp_path, monkeypatch):
    library, replace = tmp_path / "library", Path.replace

    def with_room_for(files):
        written = count()

        def replacing(scratch, path):
            if next(written) >= files:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return replace(scratch, path)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replacing)
            return drivecap("run", sample_folder, "--library", library, "--params", tiny)

    stops = 0
    while (result := with_room_for(60 + 20 * stops)).exit_code:
        assert result.stderr.splitlines()[-1].startswith("Error: The disk is full.")
        stops += 1
    assert stops >= 3
    assert_same_outputs(library, finished)
