import os
import signal

from drivecap import open_library
from drivecap.parallel.cluster import Cluster
from tests.running import assert_same_outputs, drivecap
from tests.videos import write_road


def test_two_nodes_give_the_local_tables_though_workers_are_killed(
    ray_address, finished, sample_folder, tiny, tmp_path, monkeypatch
):
    """In a stage of each sort, one worker is killed while it has an item."""
    targets = {"_answer", "embed_source", "_fill03_primary/frames"}
    outcomes, next_finished, killed, stages = Cluster.outcomes, Cluster._next_finished, set(), []
    pids = {}

    def noting_the_stage(self, work, *rest):
        stages.append(
            getattr(work, "func", work).__name__
            + getattr(getattr(getattr(work, "__self__", None), "stage", None), "area", "")
        )
        return outcomes(self, work, *rest)

    def killing(self):
        for actor in self._idle + [actor for actor, _ in self._busy.values()]:
            if actor not in pids:
                pids[actor] = actor.__ray_call__.remote(lambda _: os.getpid())
        busy = [actor for actor, number in self._busy.values() if number is not None]
        if busy and stages[-1] in targets - killed and self._ray.wait([pids[busy[-1]]], timeout=0)[0]:
            killed.add(stages[-1])
            os.kill(self._ray.get(pids[busy[-1]]), signal.SIGKILL)
        return next_finished(self)

    monkeypatch.setattr(Cluster, "outcomes", noting_the_stage)
    monkeypatch.setattr(Cluster, "_next_finished", killing)
    library = tmp_path / "library"
    result = drivecap(
        "run", sample_folder, "--library", library, "--params", f"{tiny},ray.address={ray_address}"
    )
    assert result.exit_code == 0, result.output
    assert killed == targets
    assert_same_outputs(library, finished)


def test_footage_is_tracked_on_the_cluster(ray_address, tiny_perception, detector, tmp_path):
    video = write_road(tmp_path / "a.mp4", 3, red=(0, 3))
    params = f"{tiny_perception},ray.address={ray_address}"
    result = drivecap(
        "run", video, "--pipeline", "perception", "--library", tmp_path / "library", "--params", params
    )
    assert result.exit_code == 0, result.output
    assert open_library(tmp_path / "library").tracks()["track_id"].nunique() == 1
    assert detector.seen == 0
