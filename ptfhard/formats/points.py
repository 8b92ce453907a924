"""Read users' points from CSV, svmlight, npy, npz or HDF5. The content tells which."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ptfhard.errors import FormatError, InputError
from ptfhard.formats.array_points import StoredCsr, find_points
from ptfhard.formats.atomic import PathLike
from ptfhard.formats.csv_points import read_csv
from ptfhard.formats.stored_arrays import StoredArray, open_arrays
from ptfhard.formats.svmlight import looks_like_svmlight, read_svmlight
from ptfhard.formats.table import Table
from ptfhard.formats.text_blocks import read_blocks

__all__ = ["Table", "file_kind", "open_table", "read_table"]

FORMAT_OF_SUFFIX = {
    ".h5": "hdf5", ".hdf5": "hdf5", ".npz": "npz", ".csv": "csv",
    ".svm": "svmlight", ".svmlight": "svmlight", ".libsvm": "svmlight",
}  # fmt: skip
_KIND_OF_MAGIC = {b"\x89HDF": "hdf5", b"PK\x03\x04": "npz", b"PK\x05\x06": "npz", b"\x93NUM": "npy"}


def read_table(path: PathLike, *, split: str | None = None, index_base: int | None = None) -> Table:
    """A file's points, with its other columns and arrays ready to be split off.

    `table.notes` lists what was skipped or assumed; show them to the user.

    >>> path = getfixture("tmp_path") / "points.csv"
    >>> _ = path.write_text("a;b;kind\\n0,5;2;cat\\n1,5;3;dog\\n")
    >>> points, kinds = read_table(path).split_off("kind")
    >>> points.values.tolist(), kinds.tolist()
    ([[0.5, 2.0], [1.5, 3.0]], ['cat', 'dog'])
    """
    with open_table(path, split=split, index_base=index_base) as table:
        return in_memory(table)


def file_kind(path: PathLike) -> str:
    """One of "hdf5", "npz", "npy" and "text"."""
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is not a regular file; save the points to one first")
    with Path(path).open("rb") as file:
        start = file.read(516)
    expected = FORMAT_OF_SUFFIX.get(Path(path).suffix.lower())
    if start[512:] == b"\x89HDF":  # after a user block, as MATLAB writes it
        return "hdf5"
    if start[:4] not in _KIND_OF_MAGIC and expected in ("hdf5", "npz"):
        raise FormatError(f"{path} is not an {'HDF5' if expected == 'hdf5' else 'npz'} file")
    return _KIND_OF_MAGIC.get(start[:4], "text")


@contextmanager
def open_table(
    path: PathLike,
    *,
    split: str | None = None,
    index_base: int | None = None,
    dimension: int | None = None,
) -> Iterator[Table]:
    """Like `read_table`, but an array file's cells stay in the file, to be read in batches."""
    kind = file_kind(path)
    if kind != "text":
        _refuse_index_base(index_base, path)
        with open_arrays(path, kind) as file:
            yield _with_format(find_points(file, str(path), split), kind)
        return
    with closing(read_blocks(path)) as blocks:
        if (first := next(blocks, None)) is None:
            raise FormatError(f"{path} is empty")
        expected = FORMAT_OF_SUFFIX.get(Path(path).suffix.lower())
        if expected == "svmlight" or looks_like_svmlight(first.text):
            table = read_svmlight(first, blocks, str(path), index_base, dimension)
            table = _with_format(table, "svmlight")
        else:
            _refuse_index_base(index_base, path)
            table = _with_format(read_csv(first, blocks, str(path)), "csv")
    if split not in (None, held := table.decided.get("split")):
        has = f"only {held!r}" if held else "no splits, so leave the option out"
        raise InputError(f"{path} has no split {split!r}; it has {has}")
    yield table


def in_memory(table: Table) -> Table:
    """An open table with its cells read."""
    stored = isinstance(table.cells, StoredArray | StoredCsr)
    return replace(table, cells=table.cells.read()) if stored else table


def _with_format(table: Table, name: str) -> Table:
    return replace(table, decided={"format": name, **table.decided})


def _refuse_index_base(index_base: int | None, path: PathLike) -> None:
    if index_base is not None:
        raise InputError(f"an index base is for svmlight files, and {path} is not one")
