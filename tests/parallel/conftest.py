import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="package")
def ray_cluster():
    """Two nodes of one core each, on loopback."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # At Ray's usual low priority, its workers get little time beside the other tests.
        patch.setenv("RAY_worker_niceness", "0")
        patch.setenv("RAY_AUTH_MODE", "disabled")
        patch.setenv("PYTHONPATH", f"{PROJECT}{os.pathsep}{PROJECT / 'src'}")
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # That process asks the clouds' metadata addresses where it runs, even with usage reports off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, num_gpus=0, object_store_memory=100 * 2**20, include_dashboard=False)
        yield cluster
        cluster.shutdown()


@pytest.fixture(scope="package")
def ray_address(ray_cluster):
    return ray_cluster.address
