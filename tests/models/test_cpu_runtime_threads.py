"""OpenVINO can deadlock if two threads make its first call at once."""

from threading import Event
from types import SimpleNamespace

import numpy as np

from drivecap.models.cpu_runtime import CompiledModel


def test_a_models_first_call_runs_alone(monkeypatch):
    steps, another_began = [], Event()

    def start(_pixels):
        steps.append("start")
        if len(steps) > 1:
            another_began.set()
        else:
            another_began.wait(0.3)

    request = SimpleNamespace(
        start_async=start, wait=lambda: steps.append("end"), results={0: np.ones((1, 2))}
    )
    model = SimpleNamespace(create_infer_request=lambda: request)
    monkeypatch.setattr("openvino.Core", lambda: SimpleNamespace(compile_model=lambda *_: model))
    graph = SimpleNamespace(input=lambda _: SimpleNamespace(partial_shape=None))
    assert CompiledModel(graph, 2).first_outputs(np.zeros((4, 3))).shape == (4, 2)
    assert steps[:2] == ["start", "end"]
