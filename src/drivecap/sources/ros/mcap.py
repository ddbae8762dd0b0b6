"""MCAP files of any profile, with any of their optional indexes, and whole or cut short.

`rosbags` refuses a file for one foreign schema or a missing index, so only its unpacking is used.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import BinaryIO

from drivecap.errors import InputError
from drivecap.sources.ros.channels import Channel, Part, RawMessage

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _STATISTICS = 2, 3, 4, 5, 6, 8, 11
_RECORD_HEAD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<HIQQ")
_FOOTER_BYTES = 37
_BLOCK_BYTES = 2**20
_LANGUAGES = {"ros1msg": "MSG", "ros2msg": "MSG", "ros2idl": "IDL", "omgidl": "IDL"}
_CUT_SHORT = "it is cut short, or its recording was not finished"


@dataclass
class _Block:
    """A chunk, or a run of messages outside chunks."""

    start_ns: int
    end_ns: int
    offset: int
    length: int
    channels: set[int]  # empty if the file does not say


class McapPart(Part):
    """One MCAP file. Its summary is used if that is complete, and otherwise all of it is scanned."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._schemas: dict[int, tuple[str, str, str]] = {}
        self._channels: dict[int, tuple[int, str, str]] = {}
        self._counts: Counter[int] = Counter()
        self._blocks: list[_Block] = []
        size = path.stat().st_size
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not begin as an MCAP file" if size else "it is empty")
            if not self._read_summary(file, size):
                self._scan(file, size)
        if self.damage and not self._blocks:
            raise InputError(f"{self.damage}; repair it with `mcap recover`")
        for number, (schema, topic, encoding) in self._channels.items():
            name, language, definition = self._schemas.get(schema, ("", "", ""))
            name = name.replace("/", "/msg/") if name.count("/") == 1 else name
            language = _LANGUAGES.get(language, "NONE")
            self.channels[number] = Channel(topic, name, language, definition, encoding, self._counts[number])
        self.start_ns = min((block.start_ns for block in self._blocks), default=0)
        self.end_ns = max((block.end_ns for block in self._blocks), default=0)

    def messages(self, numbers: set[int], from_ns: int | None) -> Iterator[RawMessage]:
        """Yield the messages of these channels. A damaged chunk costs only its own."""
        blocks = [block for block in self._blocks if not block.channels or block.channels & numbers]
        if from_ns is not None:
            blocks = sorted(
                (block for block in blocks if block.end_ns >= from_ns), key=attrgetter("start_ns")
            )
        with self._path.open("rb") as file:
            for block in blocks:
                found = []
                try:
                    file.seek(block.offset)
                    for kind, body in _records(file.read(block.length)):
                        if kind == _MESSAGE:
                            number, _, recorded_ns, _ = _MESSAGE_HEAD.unpack_from(body)
                            if number in numbers and recorded_ns >= (from_ns or 0):
                                found.append((number, recorded_ns, bytes(body[_MESSAGE_HEAD.size :])))
                except Exception:  # Each decompressor has errors of its own.
                    self.damage = "some of its chunks are damaged"
                yield from found if from_ns is None else sorted(found, key=itemgetter(1))

    def _read_summary(self, file: BinaryIO, size: int) -> bool:
        """Read the summary, and return whether it lists the channels, their counts and the chunks."""
        file.seek(max(size - _FOOTER_BYTES, 0))
        if not (footer := file.read()).endswith(_MAGIC) or len(footer) < _FOOTER_BYTES:
            self.damage = _CUT_SHORT
            return False
        (start,) = struct.unpack_from("<Q", footer, _RECORD_HEAD.size)
        if not 0 < start < size:
            return False
        file.seek(start)
        with suppress(struct.error, ValueError):
            for kind, body in _records(file.read()[:-_FOOTER_BYTES]):
                self._define(kind, body)
                if kind == _STATISTICS:
                    self._counts = Counter(dict(struct.iter_unpack("<HQ", _fields(body, 42, 1)[0])))
                elif kind == _CHUNK_INDEX:
                    indexed = {number for number, _ in struct.iter_unpack("<HQ", _fields(body, 32, 1)[0])}
                    start_ns, end_ns, offset, length = struct.unpack_from("<4Q", body)
                    self._blocks.append(_Block(start_ns, end_ns, offset, min(length, size), indexed))
            self._blocks.sort(key=attrgetter("offset"))
            has_schemas = {schema for schema, _, _ in self._channels.values()} <= {0, *self._schemas}
            return bool(
                self._blocks and self._counts and has_schemas and {*self._counts} <= {*self._channels}
            )
        return False

    def _scan(self, file: BinaryIO, size: int) -> None:
        """Read every whole record, and note what a summary would have said."""
        self._counts, self._blocks = Counter(), []
        offset = file.seek(len(_MAGIC))
        while len(head := file.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
            kind, length = _RECORD_HEAD.unpack(head)
            if kind == _FOOTER:
                return
            if not kind or file.tell() + length > size:
                break
            record = head + file.read(length)
            try:
                for kind, body in _records(record):
                    self._define(kind, body)
                    if kind == _MESSAGE:
                        self._note(body, offset, len(record))
            except Exception:
                self.damage = self.damage or "some of its chunks are damaged"
            offset += len(record)
        self.damage = _CUT_SHORT

    def _note(self, message: memoryview, offset: int, length: int) -> None:
        """Count a message that lies in the record at `offset`."""
        number, _, recorded_ns, _ = _MESSAGE_HEAD.unpack_from(message)
        self._counts[number] += 1
        if not self._blocks or offset - self._blocks[-1].offset > _BLOCK_BYTES:
            self._blocks.append(_Block(recorded_ns, recorded_ns, offset, length, set()))
        block = self._blocks[-1]
        block.start_ns, block.end_ns = min(block.start_ns, recorded_ns), max(block.end_ns, recorded_ns)
        block.length = offset + length - block.offset
        block.channels.add(number)

    def _define(self, kind: int, body: memoryview) -> None:
        if kind == _SCHEMA:
            name, language, definition = (str(text, errors="replace") for text in _fields(body, 2, 3))
            self._schemas[struct.unpack_from("<H", body)[0]] = name, language, definition
        elif kind == _CHANNEL:
            number, schema = struct.unpack_from("<HH", body)
            topic, encoding = (str(text, errors="replace") for text in _fields(body, 4, 2))
            self._channels[number] = schema, topic, encoding


def _records(content: bytes) -> Iterator[tuple[int, memoryview]]:
    """Yield the kind and the body of each record, with those inside a chunk in its place."""
    from rosbags.rosbag2.storage_mcap import decompress

    view = memoryview(content)
    offset = 0
    while offset < len(view):
        kind, length = _RECORD_HEAD.unpack_from(view, offset)
        offset += _RECORD_HEAD.size + length
        if offset > len(view):
            raise ValueError("a record is cut short")
        body = view[offset - length : offset]
        if kind == _CHUNK:
            size, checksum = struct.unpack_from("<QI", body, 16)
            (compression,) = _fields(body, 28, 1)
            (packed,) = struct.unpack_from("<Q", body, start := 32 + len(compression))
            packed_bytes = bytes(body[start + 8 : start + 8 + packed])
            yield from _records(decompress(packed_bytes, compression.decode(), size, checksum))
        else:
            yield kind, body


def _fields(body: memoryview, offset: int, count: int) -> list[bytes]:
    """Return `count` consecutive fields, each of which begins with its length."""
    fields = []
    for _ in range(count):
        (length,) = struct.unpack_from("<I", body, offset)
        offset += 4 + length
        fields.append(bytes(body[offset - length : offset]))
    return fields
