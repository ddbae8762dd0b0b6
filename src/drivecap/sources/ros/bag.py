"""The topics and messages of any bag. What cannot be read costs only itself."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drivecap.errors import InputError
from drivecap.sources.ros.channels import Channel, Part
from drivecap.sources.ros.clock import Clock, stamp_of_ns
from drivecap.sources.ros.definitions import LAYOUTS, with_header
from drivecap.sources.ros.splits import parts_from, parts_in
from drivecap.sources.ros.storage import as_input_error, open_part, unpacked

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

# A topic is given up if this many of its first messages cannot be decoded.
_MOST_TRIED = 100


class Bag:
    """An open bag of either version of ROS, in one file or in several."""

    def __init__(self, path: Path, parts: dict[str, Part], unreadable: dict[str, str]) -> None:
        self.path = path
        self.parts = parts  # by the names of their files, in order
        self.file_count = len(parts) + len(unreadable)
        self._problems = {name: f"{name} is left out: {cause}" for name, cause in unreadable.items()}
        self._decodable: dict[str, bool] = {}
        self._connections: dict[str, list[Channel]] = defaultdict(list)
        for part in parts.values():
            for channel in part.channels.values():
                if channel.msgcount:
                    self._connections[channel.topic].append(channel)

    @property
    def problems(self) -> list[str]:
        """The files, topics and messages that have so far proved unreadable, each with its cause."""
        damaged = ((name, part.damage) for name, part in self.parts.items() if part.damage)
        return [*self._problems.values(), *(f"{name} is read in part: {cause}" for name, cause in damaged)]

    def topics(self, *types: str) -> list[str]:
        """Return the sorted topics that hold messages of any of these types, and that can be decoded."""
        found = sorted(topic for topic in self._connections if self.type_of(topic) in types)
        for topic in found:
            if topic not in self._decodable:
                self._decodable[topic] = any(self._decoded(topic, islice(self._raw(topic), _MOST_TRIED)))
        return [topic for topic in found if self._decodable[topic]]

    def types(self) -> set[str]:
        """Return the types of all topics."""
        return set(map(self.type_of, self._connections))

    def type_of(self, topic: str) -> str:
        """Return the type of a topic's messages, as in `nav_msgs/msg/Odometry`."""
        return self._connections[topic][0].msgtype

    def count(self, topic: str) -> int:
        """Return how many messages a topic has."""
        return sum(channel.msgcount for channel in self._connections[topic])

    def messages(self, topic: str, from_ns: int | None = None) -> Iterator[tuple[int, Any]]:
        """Yield a topic's messages in the order of their recording, each after the time of that."""
        return self._decoded(topic, self._raw(topic, from_ns))

    def first(self, topic: str) -> Any:
        """Return a topic's first message."""
        for _, message in self.messages(topic):
            return message
        raise InputError(f"its topic {topic} is listed, but its messages are missing")

    def clock_of(self, topic: str) -> Clock:
        """Return the clock that a topic's stamps give."""
        times_ns = [(stamp_of_ns(message, at_ns), at_ns) for at_ns, message in self.messages(topic)]
        return Clock.of(*zip(*times_ns, strict=True))

    def _raw(self, topic: str, from_ns: int | None = None) -> Iterator[tuple[Channel, int, bytes]]:
        """Yield a topic's messages from each part in turn. Where two parts overlap, the earlier counts."""
        wanted = topic, self.type_of(topic)
        start_ns, last_ns = 0, -1
        for part in self.parts.values():
            numbers = {
                number for number, each in part.channels.items() if (each.topic, each.msgtype) == wanted
            }
            if not numbers or part.end_ns < (from_ns or 0):
                continue
            # A part that begins before the last one did is no overlap, but a step of the clock.
            seen_ns = last_ns if part.start_ns >= start_ns else -1
            start_ns = part.start_ns
            try:
                with as_input_error("it is damaged"):
                    for number, recorded_ns, content in part.messages(numbers, from_ns):
                        if seen_ns < recorded_ns < 2**63:
                            seen_ns, last_ns = -1, recorded_ns
                            yield part.channels[number], recorded_ns, content
            except InputError as error:
                part.damage = error.message

    def _decoded(self, topic: str, raw: Iterator[tuple[Channel, int, bytes]]) -> Iterator[tuple[int, Any]]:
        for channel, recorded_ns, content in raw:
            try:
                with as_input_error("cannot be decoded"):
                    message = with_header(_decode(channel, content))
            except InputError as error:
                self._problems.setdefault(
                    topic, f"messages of {topic} are left out, since they {error.message}"
                )
            else:
                yield recorded_ns, message


@contextmanager
def open_bag(path: Path, file_count: int = 1) -> Iterator[Bag]:
    """Open a bag's folder, or `file_count` numbered files from `path` on.

    If none of its files can be read, an `InputError` says why.
    """
    with ExitStack() as stack:
        with as_input_error("it is not a readable bag"):
            files = parts_in(path) if path.is_dir() else parts_from(path, file_count)
        parts, unreadable = {}, {}
        for file in files:
            try:
                if not file.exists():
                    raise InputError("it is missing")
                parts[file.name] = open_part(file, stack)
            except InputError as error:
                unreadable[file.name] = error.message
        if not parts:
            name, cause = next(iter(unreadable.items()), (path.name, "it has no file of messages"))
            raise InputError(cause if files == [path] else f"of {name}, {cause}")
        yield Bag(path, parts, unreadable)


def _decode(channel: Channel, content: bytes) -> Any:
    if channel.encoding not in ("cdr", "ros1"):
        raise InputError(f"are encoded as {channel.encoding!r}, and not as ROS messages")
    store = _typestore(channel.msgtype, channel.language, channel.definition)
    if channel.encoding == "ros1":
        return store.deserialize_ros1(content, channel.msgtype)
    return store.deserialize_cdr(unpacked(content), channel.msgtype)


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
