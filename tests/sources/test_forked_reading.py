"""Workers are forked from a process that has already read pictures."""

import multiprocessing
from types import SimpleNamespace

import numpy as np

from drivecap.sources.ros.encodings import picture_of


def convert():
    data = np.zeros(480 * 640 * 2, np.uint8)
    message = SimpleNamespace(encoding="yuv422", width=640, height=480, step=1280, data=data, is_bigendian=0)
    assert picture_of(message, "camera", 640).size == (640, 480)


def test_a_forked_worker_converts_a_raw_picture_after_its_parent_has():
    convert()
    worker = multiprocessing.get_context("fork").Process(target=convert, daemon=True)
    worker.start()
    worker.join(30)
    worker.kill()
    assert worker.exitcode == 0
