"""Recipe files: the user's own, and the named ones in `instances/`."""

from functools import cache
from pathlib import Path
from typing import Any

from ptfhard.datasets.recipe import Recipe, check_keys
from ptfhard.errors import FormatError, InputError
from ptfhard.formats.atomic import PathLike
from ptfhard.formats.documents import read_toml
from ptfhard.recipe_keys import KEYS

TWIN_SUFFIX = "-random"

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folder inside the package, a checkout beside it.
_FOLDERS = (_PACKAGE / "instances", _PACKAGE.parent / "instances")


@cache
def named_files() -> dict[str, Path]:
    """The file of each named recipe."""
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_recipe(source: PathLike) -> Recipe:
    """The keys of a named recipe, of its twin NAME-random, or of a TOML file."""
    if isinstance(source, str) and (name := source.removesuffix(TWIN_SUFFIX)) in named_files():
        recipe = _read_file(named_files()[name])
        return recipe if name == source else recipe | {"family": "random"}
    if not Path(source).is_file():
        raise InputError(
            f"{source} is neither a recipe file nor a named recipe ({', '.join(named_files())})"
        )
    return _read_file(Path(source))


def _read_file(path: Path) -> Recipe:
    table: dict[str, Any] = read_toml(path)
    table.pop("about", None)  # free notes
    if not table:
        raise FormatError(f"{path} has no recipe keys in it")
    try:
        recipe = check_keys(table)
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error
    return {
        name: str(path.parent / value)
        if KEYS[name].kind == "input" and isinstance(value, str)
        else value
        for name, value in recipe.items()
    }
