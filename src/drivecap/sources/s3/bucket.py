"""Listing and reading S3 through fsspec. A place is written as bucket/key."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from drivecap.errors import InputError, NotFoundError, describe

SCHEME = "s3://"
PUBLIC_BUCKET = "argoverse"
_ATTEMPTS = 5


class UnreachableError(InputError):
    """A request failed because of the connection or the server, not because of what was asked."""


def is_remote(place: object) -> bool:
    """Return whether a path is an s3:// address."""
    return str(place).lower().startswith(SCHEME)


def bucket_place(url: str) -> str:
    """Return the bucket/key part of an s3:// address, and refuse a malformed one."""
    place = url[len(SCHEME) :].strip("/")
    # Its parts become the names of folders here.
    if not is_remote(url) or any(part in ("", ".", "..") for part in place.split("/")):
        raise InputError(f"{url} is not of the form s3://BUCKET/FOLDER.")
    return place


@dataclass(frozen=True, slots=True)
class RemoteFile:
    """One version of an object in a bucket."""

    place: str
    size: int
    modified_s: int


@dataclass
class Listing:
    """The files and subfolders of one folder by name, leaving out hidden ones."""

    files: dict[str, RemoteFile] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


class Bucket:
    """An S3 client that finds credentials and the endpoint where AWS's own tools find them."""

    def __init__(self, place: str, connections: int = 16) -> None:
        import botocore.session
        import fsspec

        self.connections = connections
        is_public = place.partition("/")[0] == PUBLIC_BUCKET
        with _as_input_errors(place):
            self._files = fsspec.filesystem(
                "s3",
                anon=is_public or botocore.session.get_session().get_credentials() is None,
                use_listings_cache=False,
                skip_instance_cache=True,
                config_kwargs={
                    "max_pool_connections": connections,
                    # The standard mode has a quota of retries, which one burst of errors uses up.
                    "retries": {"mode": "legacy", "total_max_attempts": _ATTEMPTS},
                },
            )
            # s3fs's own tries would multiply botocore's, and cover neither listings nor a server's errors.
            self._files.retries = 1
            self._files.connect()  # or each thread would make a client of its own

    def listing(self, place: str) -> Listing:
        """List a folder. If `place` is a file, the listing holds that file under an empty name."""
        found = Listing()
        with _as_input_errors(place):
            entries = self._files.ls(place, detail=True)
        for entry in sorted(entries, key=lambda entry: entry["name"]):
            name = entry["name"].removeprefix(place).removeprefix("/")
            if entry["name"] != place and (not name or name.startswith(".") or "/" in name):
                continue
            if entry["type"] == "directory":
                found.folders += [name] if name else []
            else:
                modified_s = int(entry["LastModified"].timestamp())
                found.files[name] = RemoteFile(entry["name"], entry["size"], modified_s)
        return found

    def read(self, file: RemoteFile, start: int, end: int) -> bytes:
        """Return a file's bytes from `start` up to `end`."""
        with _as_input_errors(file.place):
            data = self._fetch(file.place, start, end)
        if len(data) != end - start:
            raise InputError(f"{SCHEME}{file.place} changed while it was read.")
        return data

    def _fetch(self, place: str, start: int, end: int) -> bytes:
        """Ask again for a body that breaks off, since botocore's retries end where the body begins."""
        from aiohttp import ClientPayloadError
        from botocore.exceptions import IncompleteReadError, ReadTimeoutError, ResponseStreamingError

        for _ in range(_ATTEMPTS - 1):
            with suppress(ClientPayloadError, IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                return self._files.cat_file(place, start=start, end=end)
        return self._files.cat_file(place, start=start, end=end)


@contextmanager
def _as_input_errors(place: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotFoundError(f"There is nothing at {SCHEME}{place}.") from error
    except PermissionError as error:
        raise InputError(f"{SCHEME}{place} may not be read ({error}); check your AWS credentials.") from error
    except Exception as error:  # botocore and aiohttp each have their own
        raise UnreachableError(f"{SCHEME}{place} cannot be reached ({describe(error)}).") from error
