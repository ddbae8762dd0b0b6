"""Uploads on their way in. Their files gather in a hidden folder, which becomes the upload or goes."""

import shutil
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Lock, RLock, Thread
from typing import BinaryIO

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from drivecap.app.guard import MEGABYTE
from drivecap.app.jobs import BackgroundJob, Jobs
from drivecap.app.upload_names import paths_of, title_of
from drivecap.counting import counted
from drivecap.errors import InputError, NotFoundError
from drivecap.files import force_to_disk, force_tree_to_disk, scratch_folder
from drivecap.library.admission import admit
from drivecap.library.store import Store
from drivecap.library.uploads import new_upload_folder
from drivecap.parameters import Parameters

# A browser that is killed, or loses its network, does not say that it has given up.
ABANDONED_AFTER_S = 600.0
_GONE = "That upload has ended or was given up; start it again."


class _Upload:
    """One upload, from the list of its files to the arrival of the last."""

    def __init__(self, names: Sequence[str], folder: Path) -> None:
        self.title, self.folder = title_of(names), folder
        self.unsent = paths_of(names)
        self.missing_count = len(names)
        self.size = 0
        self.heard_s = time.monotonic()
        self.refusal: Exception = NotFoundError(_GONE)  # for files that come after its end
        self.lock, self.ended = RLock(), Event()
        self._stack = ExitStack()
        self.scratch = self._stack.enter_context(scratch_folder(folder.parent))

    def open(self, name: str) -> BinaryIO:
        with self.lock:
            if self.ended.is_set():
                raise self.refusal
            with _refusing(self.title):
                if name not in self.unsent:
                    raise InputError(f"{name} is not among the files that it waits for")
                path = self.scratch / self.unsent.pop(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                return path.open("xb")

    def end(self) -> None:
        with self.lock:
            self._stack.close()
            self.ended.set()


class Staging:
    """The uploads that a server is receiving."""

    def __init__(self, store: Store, jobs: Jobs, parameters: Parameters) -> None:
        self._store, self._jobs, self._parameters = store, jobs, parameters
        self._uploads: dict[str, _Upload] = {}
        # Two copies of a source that arrive together must not both pass for new.
        self._admitting = Lock()

    def begin(self, names: Sequence[str], size: int = 0) -> str:
        """Expect files with these relative paths and so many bytes in all, and return the upload's id."""
        library = self._store.library
        library.check_writable()
        self._check_size(title_of(names), size)
        with _refusing(title_of(names)):
            upload = _Upload(names, new_upload_folder(library))
        self._uploads[upload.folder.name] = upload
        Thread(target=self._watch, args=(upload,), daemon=True).start()
        return upload.folder.name

    async def receive(self, upload_id: str, name: str, body: AsyncIterator[bytes]) -> BackgroundJob | None:
        """Keep one file, and return the upload's job if it was the last. Any failure ends the upload."""
        if not (upload := self._uploads.get(upload_id)):
            raise NotFoundError(_GONE)
        try:
            file = await run_in_threadpool(upload.open, name)
            with _refusing(upload.title):
                with file:
                    async for chunk in body:
                        upload.size, upload.heard_s = upload.size + len(chunk), time.monotonic()
                        self._check_size(upload.title, upload.size)
                        file.write(chunk)
                upload.missing_count -= 1
                return None if upload.missing_count else await run_in_threadpool(self._admit, upload)
        except BaseException as error:
            if isinstance(error, InputError | HTTPException):
                upload.refusal = error
            upload.end()
            raise

    def cancel(self, upload_id: str) -> None:
        """Delete what has arrived of an upload, unless it has ended."""
        if upload := self._uploads.get(upload_id):
            upload.end()

    def _check_size(self, title: str, size: int) -> None:
        if size > (most_mb := self._parameters.app.max_upload_mb) * MEGABYTE:
            advice = "upload it in parts, or have `drivecap index` read it where it lies"
            raise HTTPException(413, f"{title} was not added: it is over {most_mb:,} MB; {advice}.")

    def _watch(self, upload: _Upload) -> None:
        while not upload.ended.wait(ABANDONED_AFTER_S / 10):
            if time.monotonic() - upload.heard_s > ABANDONED_AFTER_S:
                upload.end()
        # Files that are on their way still learn why it has ended.
        time.sleep(ABANDONED_AFTER_S / 10)
        del self._uploads[upload.folder.name]

    def _admit(self, upload: _Upload) -> BackgroundJob:
        library = self._store.library
        with upload.lock, self._admitting:
            if upload.ended.is_set():
                raise InputError("it was given up")
            chosen, *others = (each.name for each in upload.scratch.iterdir())
            jobs = self._jobs.unfinished()
            waiting = [library.root / job.subject for job in jobs if job.kind == "upload"]
            places = (place for job in jobs if job.state != "failed" for place in job.places)
            leaving = {(library.root / path, member) for path, member in places}
            admission = admit(upload.scratch, waiting, leaving, self._store, self._parameters.ros)
            first, *more = (each.log_id for each in admission.sources)
            subject, name = upload.folder / chosen, chosen
            if others:
                subject = upload.folder
                name = f"{first} with {counted(len(more), 'more source')}" if more else first
            force_tree_to_disk(upload.scratch)
            try:
                upload.scratch.replace(upload.folder)
                force_to_disk(upload.folder.parent)
                upload.end()
                return self._jobs.start("upload", library.relative(subject), name, admission.notes)
            except BaseException:
                shutil.rmtree(upload.folder, ignore_errors=True)
                raise


@contextmanager
def _refusing(title: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"{title} was not added: {cause}.") from error
