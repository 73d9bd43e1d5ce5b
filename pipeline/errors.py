"""Errors that end in a message and an exit status, not a traceback."""

import contextlib
import difflib
import sys
from collections.abc import Callable, Iterable, Iterator

from extractors.errors import ExtractionError
from wtalc.errors import InputError


class UserError(Exception):
    """Something that the user can put right. Its text is the whole message."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones."""
    known = list(known)
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known[:40])}"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def exit_on_user_error(report: Callable[[str], object] = say) -> Iterator[None]:
    try:
        yield
    except (UserError, ExtractionError, InputError) as error:
        report(f"Error: {error}")
        sys.exit(1)
    except BrokenPipeError:
        sys.exit(141)
    except OSError as error:
        report(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        report("Interrupted. Finished work is kept; run the same command to go on.")
        sys.exit(130)
