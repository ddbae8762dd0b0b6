"""The scenes that were read last, kept so that many requests for one cost one reading."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock, Semaphore
from weakref import WeakValueDictionary

from drivecap.scene import Scene


class OpenScenes:
    """Recent scenes up to a number and a total size. Any thread may ask for one.

    Threads that want the same scene wait for one reading, and only two scenes are read at a time.
    """

    def __init__(self, most_scenes: int = 64, most_bytes: int = 400_000_000) -> None:
        self._most_scenes = most_scenes
        self._most_bytes = most_bytes
        self._scenes: OrderedDict[Hashable, tuple[Scene, int]] = OrderedDict()
        self._turns: WeakValueDictionary[Hashable, Semaphore] = WeakValueDictionary()
        self._readers = Semaphore(2)
        self._lock = Lock()

    def get(self, key: Hashable, read: Callable[[], Scene]) -> Scene:
        """Return the scene that is held under `key`, or else read it and hold it."""
        with self._lock:
            turn = self._turns.setdefault(key, Semaphore())
        with turn:
            with self._lock:
                if key in self._scenes:
                    self._scenes.move_to_end(key)
                    return self._scenes[key][0]
            with self._readers:
                scene = read()
            with self._lock:
                self._scenes[key] = (scene, scene.memory_bytes)
                while len(self._scenes) > 1 and self._is_overfull():
                    self._scenes.popitem(last=False)
            return scene

    def _is_overfull(self) -> bool:
        total_bytes = sum(size for _, size in self._scenes.values())
        return len(self._scenes) > self._most_scenes or total_bytes > self._most_bytes
