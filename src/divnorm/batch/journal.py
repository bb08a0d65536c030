"""The record that lets a batch resume."""

import hashlib
from pathlib import Path

from divnorm.batch.job import Job
from divnorm.files import reporting

JOURNAL = ".divnorm-done"
_IN_PLACE = "in place"


class Journal:
    """Which files in a folder are the finished work of one recipe.

    Each line is a digest of the recipe, a source's path, size and date, and a result's name and
    contents. If any of them changes, the result no longer counts. A blank line ends a whole run.
    """

    def __init__(self, folder: Path, recipe: bytes, *, redo: bool = False) -> None:
        """With `redo`, only what an interrupted run has made counts as done."""
        self._folder, self._recipe = folder, recipe
        self._path = folder / JOURNAL
        with reporting(self._path):
            text = self._path.read_bytes() if self._path.exists() else b""
        self._ever = set(text.split())
        self._done = set(text.rpartition(b"\n\n")[2].split()) if redo else self._ever

    def has(self, stamp: str, target: Path) -> bool:
        """Tell whether a result is there, as this recipe made it from the stamped source."""
        # Done twice in place, a job would apply its effect twice.
        done = self._ever if stamp == _IN_PLACE else self._done
        if not (done and target.is_file()):
            return False
        with reporting(target):
            return self._line(stamp, target, target.read_bytes()) in done

    def stamp(self, job: Job) -> str:
        """Identify the source as it is now."""
        source, status = job.source.resolve(), job.source.stat()
        if source == job.target.resolve():
            return _IN_PLACE  # Its own result must not look like a new source.
        return repr((str(source), status.st_size, status.st_mtime_ns))

    def record(self, stamp: str, target: Path, data: bytes) -> None:
        """Note a result before it is written, so that a kill cannot leave one unnoted."""
        self._append(self._line(stamp, target, data) + b"\n")

    def finish(self) -> None:
        if self._path.exists():
            self._append(b"\n")

    def _line(self, stamp: str, target: Path, data: bytes) -> bytes:
        digest = hashlib.sha256(repr((stamp, str(target.relative_to(self._folder)))).encode())
        digest.update(self._recipe)
        digest.update(data)
        return digest.hexdigest()[:32].encode()

    def _append(self, line: bytes) -> None:
        with reporting(self._path):
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.write(line)
