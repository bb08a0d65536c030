"""The container of model and coefficient files: a versioned `.npz` of plain arrays."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from divnorm.errors import DivnormError

File = str | os.PathLike[str] | IO[bytes]
Arrays = Mapping[str, Any]

VERSION = 1


def write(file: File, kind: str, arrays: Arrays) -> None:
    with ExitStack() as stack:
        # Given a name, NumPy would add ".npz" to it.
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(Path(file).open("wb"))
        np.savez(file, kind=f"divnorm {kind}", version=VERSION, **arrays)


@contextmanager
def reading(file: File, kind: str) -> Iterator[Arrays]:
    """Open an archive; whatever is missing or malformed in it becomes one clear error."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if arrays["kind"] != f"divnorm {kind}":
                raise DivnormError(f"this is a {arrays['kind']} file, not a {kind} file")
            if arrays["version"] > VERSION:
                raise DivnormError(f"format version {arrays['version']} needs a newer divnorm")
            yield arrays
    except DivnormError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DivnormError(f"not a whole divnorm {kind} file ({error})") from error
