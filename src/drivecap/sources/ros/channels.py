"""What one file of a bag offers, however it stores its messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

# The number of its channel, the time of its recording, and its content.
RawMessage = tuple[int, int, bytes]


class Channel(NamedTuple):
    """The messages of one type on one topic, in one file."""

    topic: str
    msgtype: str  # as in nav_msgs/msg/Odometry
    language: str  # of the definition: MSG, IDL, or NONE if the file has no usable one
    definition: str
    encoding: str  # of the messages: cdr, ros1, or one that is not read
    msgcount: int


class Part(ABC):
    """One open file of a bag."""

    def __init__(self) -> None:
        self.channels: dict[int, Channel] = {}
        self.start_ns = 0  # the first and the last time of recording
        self.end_ns = 0
        self.damage = ""  # why some of it cannot be read, as far as that has shown

    @abstractmethod
    def messages(self, numbers: set[int], from_ns: int | None) -> Iterator[RawMessage]:
        """Yield the messages of these channels: all as they were written, or by time from `from_ns` on.

        The two orders differ where the recorder's clock steps back.
        """
