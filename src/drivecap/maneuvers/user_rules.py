"""The rules that users write, and name in the parameters as "module:function"."""

import importlib
import inspect
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from drivecap.errors import InputError, describe
from drivecap.files import digest
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.kinds import NEEDS, Kind, declared_kinds, why_unknown
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.parallel.local import share_from_main
from drivecap.scene import Scene

# Reading one of these attributes of a Drive or its Scene shows what an undeclared rule needs.
_NEED_OF_ATTRIBUTE = {
    **dict.fromkeys(("tracks", "road_users", "others", "encounters", "meetings"), "tracks"),
    **dict.fromkeys(("lanes", "road"), "lanes"),
    "lane_changes": "course",
}


@dataclass(frozen=True)
class UserRule:
    """A user's rule, with the name under which the parameters list it."""

    name: str
    function: Callable[[Drive], Iterable[Event]]

    @property
    def is_declared(self) -> bool:
        """Whether the rule declares its kinds with `finds`."""
        return bool(declared_kinds(self.function))

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The declared kinds, or else one kind that has the function's name."""
        return declared_kinds(self.function) or (Kind(self.name.partition(":")[2]),)

    def run(self, drive: Drive) -> tuple[list[Event], tuple[Kind, ...]]:
        """Return the rule's events that the scene can show, and its kinds with their needs."""
        if not self.is_declared:
            return self._run_undeclared(drive)
        known = {kind.name for kind in self.kinds if not why_unknown(drive.scene, kind.needs)}
        return [event for event in self._run(drive) if event.kind in known] if known else [], self.kinds

    def _run_undeclared(self, drive: Drive) -> tuple[list[Event], tuple[Kind, ...]]:
        """Run the rule, and take its needs from what it reads. If it finds events, it lacks nothing."""
        needs: set[str] = set()
        complete = not why_unknown(drive.scene, NEEDS) and not drive.scene.tracks_from_s
        try:
            events = self._run(drive if complete else _NeedRecorder(drive, needs))
        except InputError:
            if not why_unknown(drive.scene, needs):
                raise
            events = []
        if events:
            needs = {need for need in needs if not why_unknown(drive.scene, [need])}
        return events, (Kind(self.kinds[0].name, sorted(needs)),)

    def _run(self, drive: Any) -> list[Event]:
        try:
            events = list(self.function(drive) or ())
        except Exception as error:
            raise InputError(f"the rule '{self.name}' failed ({describe(error)})") from error
        for event in events:
            gave = f"the rule '{self.name}' gave {event!r}"
            if not isinstance(event, Event):
                raise InputError(f"{gave}, and must give drivecap.maneuvers.Event objects")
            if not _is_valid(event):
                raise InputError(f"{gave}, whose kind, side or times are not valid")
            if self.is_declared and all(event.kind != kind.name for kind in self.kinds):
                raise InputError(f"{gave}, whose kind it does not declare")
        return events


class _NeedRecorder:
    """A stand-in for a Drive or its Scene, which adds to `needs` what a rule reads of it."""

    def __init__(self, target: Drive | Scene, needs: set[str]) -> None:
        self._target = target
        self._needs = needs

    def __getattribute__(self, name: str) -> Any:
        target, needs = (object.__getattribute__(self, field) for field in ("_target", "_needs"))
        if name in _NEED_OF_ATTRIBUTE:
            needs.add(_NEED_OF_ATTRIBUTE[name])
        value = getattr(target, name)
        return _NeedRecorder(value, needs) if isinstance(value, Scene) else value


def user_rules(settings: DetectionSettings) -> list[UserRule]:
    """Import the rules that the settings name."""
    return [_load(name) for name in settings.rules]


def user_wordings(settings: DetectionSettings) -> dict[str, str]:
    """Return each kind that the user's rules declare or are named as, with its wording or else "".

    Where two rules give a kind different wordings, the first counts.
    """
    wordings: dict[str, str] = {}
    for rule in user_rules(settings):
        for kind in rule.kinds:
            wordings[kind.name] = wordings.get(kind.name) or kind.wording
    return wordings


def rules_fingerprint(settings: DetectionSettings) -> str:
    """Return a digest that changes when a file that holds one of the user's rules does."""
    return digest([(rule.name, _source(rule)) for rule in user_rules(settings)])


def _is_valid(event: Event) -> bool:
    times_s = [event.time_s, *(time_s for time_s in (event.start_s, event.end_s) if time_s is not None)]
    timed = all(isinstance(time_s, Real) and math.isfinite(time_s) for time_s in times_s)
    return timed and isinstance(event.kind, str) and event.kind != "" and event.side in ("left", "right", "")


@cache
def _load(name: str) -> UserRule:
    module_name, _, function_name = name.partition(":")
    if not (module_name and function_name):
        raise InputError(f"The rule '{name}' must be named as module:function.")
    # An installed command does not look in the working folder, where a user's rules usually lie.
    folder = str(Path.cwd())
    sys.path.append(folder)
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"The rule '{name}' cannot be imported ({describe(error).rstrip('.')}).") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
    rule = getattr(module, function_name, None)
    if not callable(rule):
        raise InputError(f"The rule '{name}' does not exist: {module_name} has no function {function_name}.")
    for kind in declared_kinds(rule):
        # Only these three fields are stored, and captions and search must work without the user's module.
        if kind != Kind(kind.name, kind.needs, kind.wording):
            raise InputError(f"The rule '{name}' can give '{kind.name}' only a name, needs and a wording.")
    if module_name == "__main__":
        share_from_main(function_name)
    return UserRule(name, rule)


def _source(rule: UserRule) -> str:
    """Return the rule's whole file, since a rule also depends on the helpers and constants beside it."""
    path = getattr(inspect.getmodule(rule.function), "__file__", None)
    return Path(path).read_bytes().hex() if path else ""
