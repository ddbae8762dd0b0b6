import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from drivecap.errors import InputError
from drivecap.parallel import Lazy, RaySettings, map_logs, on_cluster
from drivecap.parallel.cluster import _model_needs
from drivecap.progress import watched_by
from tests.parallel import jobs


@pytest.fixture(params=["fork", *(pytest.param(each, marks=pytest.mark.slow) for each in ("spawn", "ray"))])
def anywhere(request, library, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr("drivecap.parallel.local._is_forking", lambda: request.param == "fork")
    address = request.getfixturevalue("ray_address") if request.param == "ray" else None
    with on_cluster(RaySettings(address=address), library.root):
        yield


def results(work, count=20, **options):
    return [outcome.error or outcome.value for _, outcome in map_logs(work, range(count), "Test", **options)]


def test_an_error_or_a_death_costs_at_most_its_own_item(anywhere, tmp_path):
    squares = results(jobs.square)
    assert squares.pop(13).startswith("ZeroDivisionError") and squares == [n**2 for n in range(20) if n != 13]

    assert results(partial(jobs.die_at, 5, tmp_path / "died")) == list(range(20))
    assert (tmp_path / "died").exists()

    numbers = results(partial(jobs.die_at, 5, None))
    assert "its worker died 3 times" in numbers.pop(5) and numbers == [n for n in range(20) if n != 5]

    with pytest.raises(InputError, match="The disk is full"):
        results(jobs.fill_the_disk)


def test_deaths_over_one_item_are_not_held_against_the_next(ray_address, library, tmp_path):
    with on_cluster(RaySettings(address=ray_address), library.root):
        assert results(partial(jobs.die_twice, tmp_path), 3) == [0, 1, 2]


def test_the_work_of_a_node_that_leaves_goes_to_another(ray_cluster, library, tmp_path, monkeypatch):
    monkeypatch.setattr("drivecap.parallel.cluster._STALL_S", 2)
    started = tmp_path / "started"

    def pull_the_plug(node):
        deadline = time.monotonic() + 120
        while not started.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        ray_cluster.remove_node(node, allow_graceful=False)
        started.touch()

    with ThreadPoolExecutor(1) as pool, on_cluster(RaySettings(address=ray_cluster.address), library.root):
        results(jobs.square, 1)  # Join first, so that the run does not attach itself to the new node.
        node = ray_cluster.add_node(num_cpus=1, num_gpus=0, object_store_memory=100 * 2**20)
        pulled = pool.submit(pull_the_plug, node)
        assert results(partial(jobs.hang_on_node, node.node_id, started)) == list(range(20))
    pulled.result()


def test_actors_keep_their_model_and_pass_on_their_messages(ray_address, library, tmp_path, monkeypatch):
    (loads := tmp_path / "loads").mkdir()
    work, said = partial(jobs.use_model, Lazy(partial(jobs.load_model, loads))), []
    monkeypatch.setattr(logging.getLogger("drivecap.tests"), "handle", lambda r: said.append(r.getMessage()))
    with on_cluster(RaySettings(address=ray_address), library.root):
        workers = {*results(work, with_model=True), *results(work, with_model=True)}
        results(jobs.square, 2)
    assert workers == {int(path.name) for path in loads.iterdir()} and len(workers) <= 2
    assert sorted(said) == ["Squaring 0.", "Squaring 1."]


def test_a_node_that_does_not_share_the_library_is_named(ray_address, library, monkeypatch):
    monkeypatch.setattr("pathlib.Path.touch", lambda _: None)
    with (
        on_cluster(RaySettings(address=ray_address), library.root),
        pytest.raises(InputError, match="does not share"),
    ):
        results(jobs.square)


def test_a_cluster_that_is_not_there_is_said_at_once(library):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        settings = RaySettings(address=f"127.0.0.1:{unused.getsockname()[1]}")
        with on_cluster(settings, library.root), pytest.raises(InputError, match="cannot be joined"):
            results(jobs.square)


def test_a_model_gets_its_gpus_and_their_share_of_the_cores():
    nodes = [{"CPU": 2}, {"CPU": 12, "GPU": 4}]
    assert [_model_needs(nodes, gpus) for gpus in (0, 1, 2)] == [
        {"CPU": 8},
        {"CPU": 3, "GPU": 1},
        {"CPU": 6, "GPU": 2},
    ]
    assert _model_needs(nodes[:1], 1) == {"CPU": 2}
    with pytest.raises(InputError, match="no node has more than 4"):
        _model_needs(nodes, 8)


def test_an_actor_that_asks_for_no_gpu_sees_none(ray_address, library):
    with on_cluster(RaySettings(address=ray_address, gpus_per_model=0), library.root):
        assert results(jobs.visible_gpus, 1, with_model=True) == [[""]]


def test_progress_stays_out_of_a_redirected_log_and_reaches_a_watcher(capfd):
    results(abs, 4)
    assert capfd.readouterr().err == ""
    steps = []
    with watched_by(lambda *step: steps.append(step)):
        results(abs, 4)
    assert (steps[0], steps[-1]) == (("Test", 0), ("Test", 1))
