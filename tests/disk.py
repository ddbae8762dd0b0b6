"""Recording the order in which names and contents reach the disk."""

import os
from pathlib import Path


def _inode(stat):
    return stat.st_dev, stat.st_ino


class DiskLog:
    """Notes each rename, with what had not been forced to the disk when it happened."""

    def __init__(self, monkeypatch):
        self.renamed = []
        self.unforced = []  # renamed before their content, or their list of names, was on the disk
        self._forced = {}
        self._unforced_names = {}
        real_fsync = os.fsync

        def fsync(descriptor):
            real_fsync(descriptor)
            stat = os.fstat(descriptor)
            self._forced[_inode(stat)] = stat
            self._unforced_names.pop(_inode(stat), None)

        def recording(real):
            def rename(old, new):
                old, new = Path(old), Path(new)
                self.unforced += [path for path in (old, *old.rglob("*")) if not self.is_forced(path)]
                real(old, new)
                self.renamed.append(new)
                self._unforced_names.setdefault(_inode(new.parent.stat()), []).append(new)

            return rename

        monkeypatch.setattr(os, "fsync", fsync)
        monkeypatch.setattr(os, "rename", recording(os.rename))
        monkeypatch.setattr(os, "replace", recording(os.replace))

    def is_forced(self, path):
        """Whether `path` has not changed since it was last forced to the disk."""
        now = path.stat()
        then = self._forced.get(_inode(now))
        return then is not None and (then.st_size, then.st_mtime_ns) == (now.st_size, now.st_mtime_ns)

    def name_is_forced(self, path):
        """Whether something was renamed to `path`, and its folder forced to the disk after that."""
        return path in self.renamed and path not in self._unforced_names.get(_inode(path.parent.stat()), [])
