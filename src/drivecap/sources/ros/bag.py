"""One way to list the topics of any bag and to read their messages, over the `rosbags` library."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from drivecap.errors import InputError, describe
from drivecap.sources.limits import check_file_size
from drivecap.sources.ros.definitions import LAYOUTS, with_header
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.yaml_files import check_expansion

if TYPE_CHECKING:
    from rosbags.interfaces import Connection
    from rosbags.typesys.store import Typestore

# Stamps that are further than this from the ego's, in messages recorded together, are on another clock.
_OTHER_CLOCK_S = 10.0
_CAUSES = {
    "not indexed": "its recording was not finished; repair it with `rosbag reindex`",
    "index looks damaged": "it is cut short or damaged; repair it with `rosbag reindex`",
    "end magic": "it is cut short, or its recording was not finished; repair it with `mcap recover`",
    "Profile is not ros2": "it is an MCAP file that does not hold ROS 2 messages",
}


@dataclass(frozen=True)
class Clock:
    """The relation of the scene's time to the stamps in messages, and to their times of recording.

    The last two run apart in a simulation or a replay.
    """

    zero_ns: int  # the stamp at the scene's time 0
    time_s: np.ndarray  # (N,) some of the scene's times, from 0 to its end
    recorded_s: np.ndarray  # (N,) when the messages with those stamps were recorded

    @classmethod
    def of(cls, topic: str, stamp_ns: Sequence[int], recorded_ns: Sequence[int]) -> "Clock":
        """Return the clock that runs from the first to the last stamp of a topic."""
        zero_ns = min(stamp_ns)
        time_s = (np.asarray(stamp_ns) - zero_ns) / 1e9
        latest_s = np.maximum.accumulate(time_s)
        if (back_s := (latest_s - time_s).max()) > _OTHER_CLOCK_S / 2:
            raise InputError(f"the stamps of {topic} jump back by {back_s:,.0f} s; split the bag there")
        rows = np.append(np.unique(latest_s.astype(int), return_index=True)[1], len(time_s) - 1)
        return cls(zero_ns, np.append(0, latest_s[rows[1:]]), np.asarray(recorded_ns)[rows] / 1e9)

    @property
    def duration_s(self) -> float:
        """The scene's time at the last stamp."""
        return float(self.time_s[-1])

    def recorded_ns(self, time_s: float) -> int:
        """Return about when the messages of one of the scene's times were recorded."""
        return int((time_s + np.interp(time_s, self.time_s, self.recorded_s - self.time_s)) * 1e9)

    def time_of_recording_s(self, recorded_ns: int) -> float:
        """Return about which of the scene's times it was when a message was recorded."""
        recorded_s = recorded_ns / 1e9
        return recorded_s - float(np.interp(recorded_s, self.recorded_s, self.recorded_s - self.time_s))

    def time_of_s(self, message: Any, recorded_ns: int) -> float:
        """Return a message's time in the scene: by its stamp, unless that is on a sensor's own clock."""
        stamped_s = (stamp_of_ns(message, recorded_ns) - self.zero_ns) / 1e9
        about_s = self.time_of_recording_s(recorded_ns)
        is_stamped = message.header.stamp.sec or message.header.stamp.nanosec
        return stamped_s if is_stamped and abs(stamped_s - about_s) < _OTHER_CLOCK_S else about_s


class Bag:
    """An open bag of either version of ROS."""

    def __init__(self, path: Path, reader: Any, is_ros1: bool) -> None:
        self.path = path
        self._reader = reader
        self._is_ros1 = is_ros1
        self._connections: dict[str, list[Connection]] = defaultdict(list)
        for connection in reader.connections:
            if connection.msgcount:
                self._connections[connection.topic].append(connection)

    def topics(self, *types: str) -> list[str]:
        """Return the sorted topics that hold messages of any of these types."""
        return sorted(topic for topic in self._connections if self.type_of(topic) in types)

    def types(self) -> set[str]:
        """Return the types of all topics."""
        return set(map(self.type_of, self._connections))

    def type_of(self, topic: str) -> str:
        """Return the type of a topic's messages, as in `nav_msgs/msg/Odometry`."""
        return self._connections[topic][0].msgtype

    def count(self, topic: str) -> int:
        """Return how many messages a topic has."""
        return sum(connection.msgcount for connection in self._connections[topic])

    def messages(self, topic: str, from_ns: int | None = None) -> Iterator[tuple[int, Any]]:
        """Yield a topic's messages in the order of their recording, each after the time of that."""
        first, *_ = connections = self._connections[topic]
        connections = [each for each in connections if each.msgtype == first.msgtype]
        with _as_input_error(f"its topic {topic} cannot be read"):
            store = _typestore(first.msgtype, first.msgdef.format.name, first.msgdef.data)
            decode = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
            for _, recorded_ns, content in self._reader.messages(connections, start=from_ns):
                yield recorded_ns, with_header(decode(content, first.msgtype))

    def first(self, topic: str) -> Any:
        """Return a topic's first message."""
        for _, message in self.messages(topic):
            return message
        raise InputError(f"its topic {topic} is listed, but its messages are missing")

    def clock_of(self, topic: str) -> Clock:
        """Return the clock that a topic's stamps give."""
        times_ns = [(stamp_of_ns(message, at_ns), at_ns) for at_ns, message in self.messages(topic)]
        return Clock.of(topic, *zip(*times_ns, strict=True))


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag's file or folder, or raise an `InputError` that says why it cannot be."""
    from rosbags import rosbag1, rosbag2  # Other formats need not wait for this import.

    is_ros1 = path.name.lower().endswith((".bag", ".bag.active")) and not path.is_dir()
    with ExitStack() as stack:
        with _as_input_error("it is not a readable bag"):
            if not path.is_dir():
                check_file_size(path.name, path.stat().st_size, is_streamed=True)
            elif "*" in (metadata := read_text(path / "metadata.yaml")):
                check_expansion(metadata, "metadata.yaml")
            opened = path
            # The library puts the path into an SQLite address unescaped, and knows only lowercase suffixes.
            if re.search("[#?%]", str(path)) or path.suffix != path.suffix.lower():
                opened = Path(stack.enter_context(TemporaryDirectory()), f"bag{path.suffix.lower()}")
                opened.symlink_to(path.absolute())
            reader: Any = rosbag1.Reader(opened) if is_ros1 else rosbag2.Reader(opened)
            bag = Bag(path, stack.enter_context(reader), is_ros1)
        yield bag


def stamp_of_ns(message: Any, recorded_ns: int) -> int:
    """Return the stamp in a message's header, or the time of its recording if it has none.

    A stamp of 0 is kept in a simulation, whose recording starts near 0 too.
    """
    stamp = message.header.stamp
    return (stamp.sec * 10**9 + stamp.nanosec) or (recorded_ns if recorded_ns > 10**9 else 0)


def chosen_topic(
    groups: Sequence[Collection[str]], wanted: str | None, parameter: str, role: str
) -> str | None:
    """Return the `wanted` topic, or else the only one in the first of the `groups` that has any."""
    topics = [topic for group in groups for topic in group]
    if wanted and topics:
        for topic in topics:
            if topic.lstrip("/") == wanted.lstrip("/"):
                return topic
        raise InputError(f"{parameter} is {wanted}, but only {listed(topics)} can give {role} here")
    candidates = next(filter(None, groups), ())
    if len(candidates) > 1:
        raise InputError(tie(candidates, parameter, role))
    return next(iter(candidates), None)


def tie(candidates: Collection[str], parameter: str, role: str) -> str:
    """Return the words that ask the user to choose among topics."""
    example = f"--params {parameter}={next(iter(candidates))}"
    return f"{listed(candidates)} could each give {role}; choose one, as in {example}"


def listed(names: Collection[str]) -> str:
    """Join names with commas and a last "and"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


@contextmanager
def _as_input_error(what: str) -> Iterator[None]:
    """Name the cause of any failure, since a damaged bag makes its decoders raise errors of many types."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        known = (cause for words, cause in _CAUSES.items() if words in str(error))
        raise InputError(next(known, f"{what} ({describe(error).rstrip('.')})")) from error


@lru_cache(maxsize=64)
def _typestore(message_type: str, language: str, definition: str) -> "Typestore":
    """Return what decodes one type: by the bag's own definition if it has one, and otherwise by ours."""
    from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

    if language == "NONE" or not definition:
        return known_types()
    types = {}
    if language == "MSG":
        types = get_types_from_msg(definition, message_type)
    else:
        # The included files follow in the same text, and the parser knows no includes.
        for part in re.split(r"(?m)^={80}\nIDL: .*\n", re.sub(r"(?m)^\s*#.*$", "", definition)):
            types |= get_types_from_idl(part) if part.strip() else {}
    store = get_typestore(Stores.EMPTY)
    store.register({name: fields for name, fields in types.items() if name not in store.fielddefs})
    return store


@cache
def known_types() -> "Typestore":
    """Return the standard types of ROS 2 Humble, with those of Autoware's and vision_msgs' objects."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    types: dict[str, Any] = {}
    for name, fields in LAYOUTS.items():
        types |= get_types_from_msg("\n".join(fields), name)
    store.register(types)
    return store
