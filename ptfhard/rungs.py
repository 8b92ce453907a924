"""The ladder in `instances/`. It needs no NumPy, so that `ptfhard list` answers at once."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

TWIN_SUFFIX = "-random"

_PACKAGE = Path(__file__).parent
# A wheel holds the folder inside the package, a checkout beside it.
_FOLDERS = (_PACKAGE / "instances", _PACKAGE.parent / "instances")


class Rung(NamedTuple):
    """A named recipe. The hashes are those of its dataset and its twin's, with no key changed."""

    rung: int
    summary: str
    solved_by: str
    defeats: str
    content_hash: str
    twin_content_hash: str
    recipe: dict[str, Any]


@cache
def named_files() -> dict[str, Path]:
    """The file of each named recipe."""
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def ladder() -> dict[str, Rung]:
    """The planted rungs by name, from easiest to hardest. NAME-random is each one's twin.

    >>> next(iter(ladder()))
    'wide-margin'
    """
    rungs = {}
    for name, path in named_files().items():
        recipe = tomllib.loads(path.read_text(encoding="utf-8"))
        rungs[name] = Rung(**recipe.pop("about"), recipe=recipe)
    return dict(sorted(rungs.items(), key=lambda item: item[1].rung))
