"""How the Python functions report what is wrong with their arguments."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from hearthline.errors import Refusal

# The readers' messages are written for files and for hearthline.toml.
_FOR_PYTHON = {
    r"\.parquet\b": "",
    r" \(HEARTHLINE_\w+\)": "",
    r"HEARTHLINE_(\w+)=(\w+)": lambda found: f'{found[1].lower()}="{found[2]}"',
    r"HEARTHLINE_(\w+)": lambda found: f"`{found[1].lower()}`",
    r"under \[(feeds|layouts)\.(\w+)\]": r'in \1={"\2": {...}}',
    r" in hearthline\.toml": "",
}


class InputError(Refusal, ValueError):
    """A frame or a setting cannot be used. The message names the cause and the remedy."""


@contextmanager
def input_errors() -> Iterator[None]:
    """Raise each refusal as an `InputError`, in the words of keyword arguments."""
    try:
        yield
    except Refusal as refusal:
        raise InputError(_reworded(str(refusal))) from None


def warn(message: str) -> None:
    warnings.warn(_reworded(message), stacklevel=2)


def _reworded(message: str) -> str:
    for pattern, replacement in _FOR_PYTHON.items():
        message = re.sub(pattern, replacement, message)  # type: ignore[call-overload]
    return message
