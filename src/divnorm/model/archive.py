"""The container of model and coefficient files: a versioned `.npz` of plain arrays."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.npyio import NpzFile

from divnorm.errors import DivnormError

File = str | os.PathLike[str] | IO[bytes]
Arrays = Mapping[str, Any]

VERSION = 1


def write(file: File, kind: str, arrays: Arrays) -> None:
    # Given a name, NumPy would add ".npz" to it.
    with _opened(file, "wb") as stream:
        np.savez(stream, kind=f"divnorm {kind}", version=VERSION, **arrays)


@contextmanager
def reading(file: File, kind: str) -> Iterator[Arrays]:
    """Open an archive; whatever is missing or malformed in it becomes one clear error."""
    try:
        with _opened(file, "rb") as stream, NpzFile(stream, allow_pickle=False) as arrays:
            if arrays["kind"] != f"divnorm {kind}":
                raise DivnormError(f"this is a {arrays['kind']} file, not a {kind} file")
            if arrays["version"] > VERSION:
                raise DivnormError(f"format version {arrays['version']} needs a newer divnorm")
            yield arrays
    except DivnormError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DivnormError(f"not a whole divnorm {kind} file ({error})") from error


def _opened(file: File, mode: str) -> AbstractContextManager[IO[bytes]]:
    return Path(file).open(mode) if isinstance(file, str | os.PathLike) else nullcontext(file)
