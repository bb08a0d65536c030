"""Which files a batch reads, and what their results are called."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from divnorm.batch.job import COMPARISON


def find_sources(
    paths: Iterable[Path], suffixes: Collection[str], output: Path | None = None
) -> dict[Path, Path]:
    """Return each file to read, once, with its path from the folder that was named.

    Folders are searched in depth, leaving out what is hidden, comparisons and the output folder.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    skipped = output and os.path.realpath(output)

    def add(source: Path, name: Path) -> None:
        found.setdefault(Path(os.path.realpath(source.parent), source.name), (source, name))

    def unreadable(error: OSError) -> None:
        # As a job of its own, the folder fails and is reported like any bad file.
        add(Path(error.filename), Path(Path(error.filename).name))

    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look.)
            add(path, Path(path.name))
            continue
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders[:] = sorted(
                name
                for name in folders
                if name[0] != "." and os.path.realpath(Path(folder, name)) != skipped
            )
            for source in (Path(folder, name) for name in sorted(names) if name[0] != "."):
                if source.suffix.lower() in suffixes and not source.name.endswith(COMPARISON):
                    add(source, source.relative_to(path))
    return dict(found.values())


def name_targets(sources: dict[Path, Path], suffix_for: Callable[[Path], str]) -> dict[Path, Path]:
    """Give every source a relative name of its own, even where names ignore case.

    Names that clash keep their old suffix, or else their folders, or else get a number.
    """

    def short(name: Path) -> Path:
        return name.with_name(name.stem + suffix_for(name))

    def long(name: Path) -> Path:
        return name if short(name) == name else name.with_name(name.name + suffix_for(name))

    def repeated(names: dict[Path, Path]) -> list[Path]:
        counts = Counter(str(name).casefold() for name in names.values())
        return [source for source, name in names.items() if counts[str(name).casefold()] > 1]

    names = dict(sources)
    if twins := {source: Path(os.path.abspath(source)) for source in repeated(names)}:  # noqa: PTH100
        common = os.path.commonpath([path.parent for path in twins.values()])
        names |= {source: path.relative_to(common) for source, path in twins.items()}
    targets = {source: short(name) for source, name in names.items()}
    targets |= {source: long(names[source]) for source in repeated(targets)}
    while clashes := repeated(targets):
        for number, source in enumerate(sorted(clashes), start=1):
            targets[source] = targets[source].with_stem(f"{targets[source].stem}-{number}")
    return targets
