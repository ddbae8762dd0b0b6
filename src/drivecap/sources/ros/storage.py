"""Opening one file of a bag: ROS 1, SQLite or MCAP, perhaps packed with zstd."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from drivecap.errors import InputError, describe
from drivecap.sources.limits import check_file_size
from drivecap.sources.ros.channels import Channel, Part, RawMessage
from drivecap.sources.ros.mcap import McapPart

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKED_SUFFIXES = (".zstd", ".zst")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CAUSES = {
    "not indexed": "its recording was not finished; repair it with `rosbag reindex`",
    "index looks damaged": "it is cut short or damaged; repair it with `rosbag reindex`",
}


def open_part(path: Path, stack: ExitStack) -> Part:
    """Open a file until `stack` closes, or raise an `InputError` that says why it cannot be."""
    with as_input_error("it is not a readable bag"):
        check_file_size(path.name, path.stat().st_size, is_streamed=True)
        is_whole = True
        if path.suffix.lower() in PACKED_SUFFIXES:
            packed, path = path, Path(stack.enter_context(TemporaryDirectory()), path.stem)
            is_whole = _unpack(packed, path)
        if path.suffix.lower() == ".mcap":
            return McapPart(path)
        if not is_whole:
            raise InputError("it is cut short")
        return _SqlitePart(path, stack) if path.suffix.lower() == ".db3" else _Ros1Part(path, stack)


def unpacked(content: bytes) -> bytes:
    """Return a ROS 2 message as it was before the recorder packed it, if it did."""
    return zstd.decompress(content) if content[:4] == _ZSTD_MAGIC else content


@contextmanager
def as_input_error(what: str) -> Iterator[None]:
    """Name the cause of any failure, since a damaged bag makes its decoders raise errors of many types."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        known = (cause for words, cause in _CAUSES.items() if words in str(error))
        raise InputError(next(known, f"{what} ({describe(error).rstrip('.')})")) from error


def _unpack(packed: Path, path: Path) -> bool:
    """Unpack as much of a file as there is, and return whether that was all."""
    with zstd.open(packed) as source, path.open("wb") as target:
        try:
            while block := source.read1(2**20):
                target.write(block)
                check_file_size(path.name, target.tell(), is_streamed=True)
        except EOFError:
            return False
    return True


class _Ros1Part(Part):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        from rosbags.rosbag1 import Reader  # Other formats need not wait for this import.

        super().__init__()
        self._reader = stack.enter_context(Reader(path))
        for each in self._reader.connections:
            self.channels[each.id] = Channel(
                each.topic, each.msgtype, "MSG", each.msgdef.data, "ros1", each.msgcount
            )
        self.start_ns, self.end_ns = self._reader.start_time, self._reader.end_time

    def messages(self, numbers: set[int], from_ns: int | None) -> Iterator[RawMessage]:
        """Yield the messages of these channels."""
        for number in numbers:
            # The library follows its index, which it has sorted by time.
            order = attrgetter("chunk_pos", "offset") if from_ns is None else attrgetter("time")
            self._reader.indexes[number] = sorted(self._reader.indexes[number], key=order)
        connections = [each for each in self._reader.connections if each.id in numbers]
        for connection, recorded_ns, content in self._reader.messages(connections, start=from_ns):
            yield connection.id, recorded_ns, content


class _SqlitePart(Part):
    """A .db3 file. `rosbags` refuses one in which any definition has the encoding `unknown`."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        address = f"{path.absolute().as_uri()}?immutable=1"
        self._sql = stack.enter_context(closing(sqlite3.connect(address, uri=True, check_same_thread=False)))
        self._sql.text_factory = lambda text: text.decode(errors="replace")
        definitions = {}
        if self._sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
            query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
            for name, encoding, text in self._sql.execute(query):
                if encoding in ("ros2msg", "ros2idl"):
                    definitions[name] = encoding.removeprefix("ros2").upper(), text
        counts = dict(self._sql.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        query = "SELECT id, name, type, serialization_format FROM topics"
        for number, topic, name, encoding in self._sql.execute(query):
            language, text = definitions.get(name, ("NONE", ""))
            self.channels[number] = Channel(str(topic), name, language, text, encoding, counts.get(number, 0))
        self.start_ns, self.end_ns = (
            int(self._sql.execute(f"SELECT {end}(timestamp) FROM messages").fetchone()[0] or 0)
            for end in ("min", "max")
        )

    def messages(self, numbers: set[int], from_ns: int | None) -> Iterator[RawMessage]:
        """Yield the messages of these channels."""
        order = "ORDER BY id" if from_ns is None else f"AND timestamp >= {from_ns:d} ORDER BY timestamp"
        wanted = ", ".join(f"{number:d}" for number in numbers)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({wanted}) {order}"
        # Closing this generator must not close the cursor, since the database may be closed by then.
        yield from iter(self._sql.execute(query).fetchone, None)
