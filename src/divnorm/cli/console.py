"""Messages for the person at the terminal. They go to stderr; stdout is for results."""

import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BIDIRECTIONAL_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def say(text: str) -> None:
    """Print one line. Control characters, as a file's name may hold, are shown and not obeyed."""
    sys.stderr.write("".join(map(_visible, text)) + "\n")
    sys.stderr.flush()


def _visible(character: str) -> str:
    if unicodedata.category(character) in ("Cc", "Cs") or character in _BIDIRECTIONAL_OVERRIDES:
        return ascii(character)[1:-1]
    return character


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Explain the wait, once, if Numba has to compile instead of loading from its cache."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this processor. That happens once; later runs start at once.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
