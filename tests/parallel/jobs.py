"""Work for workers, which must be able to import it."""

import logging
import os
import signal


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


def fill_the_disk(_number):
    with open("/dev/full", "w") as file:  # noqa: PTH123
        file.write("x")


def load_model(folder):
    (folder / str(os.getpid())).touch(exist_ok=False)
    return os.getpid()


def use_model(model, _number):
    return model.value
