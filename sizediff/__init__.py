"""This binary grew: which functions, why, and may it merge?

The names in `__all__` are the whole public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sizediff.errors import InputError, SizediffError
from sizediff.version import __version__

if TYPE_CHECKING:
    from sizediff.api.library import compare, load, render
    from sizediff.model.binary import Binary
    from sizediff.model.diff import Diff

__all__ = ["Binary", "Diff", "InputError", "SizediffError", "__version__", "compare", "load", "render"]

_TYPES = {"Binary": "model.binary", "Diff": "model.diff"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `sizediff --help` doesn't wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'sizediff' has no attribute {name!r}")
    return getattr(import_module(f"sizediff.{_TYPES.get(name, 'api.library')}"), name)


def __dir__() -> list[str]:
    return list(__all__)
