"""Optional dependencies."""

import importlib
from types import ModuleType

from ptfhard.errors import MissingExtraError

_EXTRA_OF_PACKAGE = {
    "sklearn": "learn",
    "matplotlib": "plot",
    "pysat": "sat",
    "scs": "sos",
    "distributed": "cluster",
}


def require(module: str) -> ModuleType:
    """Import a module of an optional dependency, or say in one line how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {package}: in a clone of ptfhard, "
            f'run pip install ".[{_EXTRA_OF_PACKAGE[package]}]"'
        ) from error
