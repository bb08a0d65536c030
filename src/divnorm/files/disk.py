"""Bytes on disk: errors that name the file, and writes that are whole or absent."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from divnorm.errors import DivnormError


class FileError(DivnormError):
    """An error whose message starts with the file that it is about."""


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Put the file's name in front of any deliberate or system error raised inside."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error
    except DivnormError as error:
        raise FileError(f"{path}: {error}") from error


def check_target(path: Path, *, overwrite: bool = False) -> None:
    """Say why `save` would refuse this path, before any work is spent on it."""
    with reporting(path):
        if path.exists() and not path.is_file():
            raise DivnormError("is not a regular file")
        if os.path.lexists(path) and not overwrite:
            raise DivnormError("already exists; pass --overwrite to replace it")
        _check_writable(path.parent)


def check_folder(folder: Path) -> None:
    """Say why files could not be saved in this folder, which need not exist yet."""
    with reporting(folder):
        _check_writable(folder)


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise DivnormError(f"cannot be written, because {nearest} is not a writable folder")


def save(path: str | Path, data: bytes, *, overwrite: bool = False) -> None:
    """Write a file, and its folders, so that it appears whole or not at all."""
    path = Path(path)
    check_target(path, overwrite=overwrite)
    # The name is fixed, so that a rerun clears away what a killed run left.
    part = path.with_name(f".divnorm-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}")
    with reporting(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        part.unlink(missing_ok=True)
        try:
            with part.open("xb") as stream:
                replacing = path.exists()
                if replacing:
                    with suppress(PermissionError):  # Memory cards have no permissions.
                        shutil.copymode(path, part)
                stream.write(data)
                if replacing:  # A power cut must not cost both the old file and the new.
                    stream.flush()
                    os.fsync(stream.fileno())
            check_target(path, overwrite=overwrite)
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
