"""What every public function does around its work: it raises and warns as Python code expects."""

import contextlib
import difflib
import functools
import inspect
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from fulmen.extras import install_advice
from fulmen_core.errors import InputError, InputWarning, note, python_terms
from fulmen_models.readers.options import ReadOptions

P = ParamSpec("P")
R = TypeVar("R")


class MissingExtraError(InputError, ModuleNotFoundError):
    """The work needs a package that comes with one of Fulmen's extras."""


def public(function: Callable[P, R]) -> Callable[P, R]:
    parameters = inspect.signature(function).parameters.values()
    known = [one.name for one in parameters if one.kind is not one.VAR_KEYWORD]
    known += ReadOptions.model_fields

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        _check_names(function.__name__, list(kwargs), known)
        with python_terms() as notes, _faults_as_a_note():
            try:
                result = function(*args, **kwargs)
            except InputError as error:
                for text, origins in notes.items():
                    error.add_note(_sentence(text, origins))
                raise
            except ModuleNotFoundError as error:
                if advice := install_advice(error):
                    raise MissingExtraError(advice) from error
                raise
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                raise InputError(f"{where}{error.strerror or error}") from error
        for text, origins in notes.items():
            warnings.warn(_sentence(text, origins), InputWarning, stacklevel=2)
        return result

    return call


class _FaultHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._thread = threading.get_ident()
        self.faults: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if threading.get_ident() == self._thread:
            self.faults[record.getMessage()] = None


@contextlib.contextmanager
def _faults_as_a_note() -> Iterator[None]:
    """Replayed stations and hubs log their faults. With no handler, Python would print them."""
    handler = _FaultHandler()
    loggers = [logging.getLogger(name) for name in ("fulmen_edge", "fulmen_hub")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
    if handler.faults:
        note("faults during the replay", "".join(f"\n  {fault}" for fault in handler.faults))


def _check_names(function: str, given: list[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            advice = f"did you mean {near[0]}=?" if near else f"it takes {', '.join(known)}"
            raise InputError(f"{function}() has no argument {name}=; {advice}")


def _sentence(text: str, origins: list[str]) -> str:
    """A folder of a thousand like files gives one warning."""
    others = f" and {len(origins) - 1:,} more" if len(origins) > 1 else ""
    return f"{origins[0]}{others}: {text}"
