"""Work for workers, which must be able to import it."""

import logging
import os
import signal
import time


def square(number):
    logging.getLogger("drivecap.tests").info("Squaring %d.", number)
    return 1 // (number != 13) * number**2


def die_at(deadly, once, number):
    """With a file's name in `once`, only the first worker to get the number dies."""
    if number == deadly and not (once and once.exists()):
        if once:
            once.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def die_twice(folder, number):
    """The first two workers to get each number die."""
    deaths = len(list(folder.glob(f"{number}-*")))
    if deaths < 2:
        (folder / f"{number}-{deaths}").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def hang_on_node(node_id, started, number):
    """Workers on that node never finish, and the others wait until one of them has an item."""
    import ray

    if ray.get_runtime_context().get_node_id() == node_id:
        started.touch()
        time.sleep(600)
    while not started.exists():
        time.sleep(0.05)
    return number


def fill_the_disk(_number):
    with open("/dev/full", "w") as file:  # noqa: PTH123
        file.write("x")


def load_model(folder):
    (folder / str(os.getpid())).touch(exist_ok=False)
    return os.getpid()


def use_model(model, _number):
    return model.value


def visible_gpus(_number):
    return [os.environ.get("CUDA_VISIBLE_DEVICES")]


def end_at(last, end, number):
    return end() if number == last else number
