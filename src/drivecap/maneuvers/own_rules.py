"""Rules that users write, named in the parameters as "module:function"."""

import importlib
import inspect
import math
import sys
from collections.abc import Callable, Iterable
from functools import cache
from numbers import Real
from pathlib import Path

from drivecap.errors import InputError, describe
from drivecap.files import digest
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.settings import DetectionSettings

Rule = Callable[[Drive], Iterable[Event]]


def rules_fingerprint(settings: DetectionSettings) -> str:
    """Changes when a file that holds one of the user's rules does."""
    return digest([(name, _source(_load(name))) for name in settings.rules])


def run_own_rule(name: str, drive: Drive) -> list[Event]:
    rule = _load(name)
    try:
        events = list(rule(drive) or ())
    except Exception as error:
        raise InputError(f"the rule '{name}' failed ({describe(error)})") from error
    for event in events:
        if not isinstance(event, Event):
            raise InputError(
                f"the rule '{name}' gave {event!r}, and must give drivecap.maneuvers.Event objects"
            )
        if not _is_valid(event):
            raise InputError(f"the rule '{name}' gave {event!r}, whose kind, side or times are not valid")
    return events


def _is_valid(event: Event) -> bool:
    times_s = [event.time_s, *(time_s for time_s in (event.start_s, event.end_s) if time_s is not None)]
    timed = all(isinstance(time_s, Real) and math.isfinite(time_s) for time_s in times_s)
    return timed and isinstance(event.kind, str) and event.kind != "" and event.side in ("left", "right", "")


@cache
def _load(name: str) -> Rule:
    module_name, _, function_name = name.partition(":")
    if not (module_name and function_name):
        raise InputError(f"The rule '{name}' must be named as module:function.")
    # An installed command does not look in the working folder, where a user's rules usually lie.
    folder = str(Path.cwd())
    sys.path.append(folder)
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"The rule '{name}' cannot be imported ({describe(error)}).") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
    rule = getattr(module, function_name, None)
    if not callable(rule):
        raise InputError(f"The rule '{name}' does not exist: {module_name} has no function {function_name}.")
    return rule


def _source(rule: Rule) -> str:
    """The whole file, since a rule also depends on the helpers and constants beside it."""
    path = getattr(inspect.getmodule(rule), "__file__", None)
    return Path(path).read_bytes().hex() if path else ""
