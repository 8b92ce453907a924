"""Reading and writing files of points, beside NumPy, h5py and scikit-learn.

Each writer's baseline also flushes its file to disk, as ours must before it takes the name.
"""

import json
import operator
import os
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.harness import Row, Side
from ptfhard.datasets import generate
from ptfhard.datasets.check_file import check_file
from ptfhard.datasets.export import write_points
from ptfhard.formats.hypotheses import load_hypothesis, save_hypothesis
from ptfhard.formats.points import read_labeled
from ptfhard.ptf import Halfspace


def rows():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(1000, 2881))
    scattered = sparse.random_array((5000, 200_000), density=2e-4, rng=rng, format="csr")
    every = (".csv", ".svm", ".npz", ".h5")
    cases = [
        ("10 x 3", rng.normal(size=(10, 3)), every),
        ("100 x 2,881", wide[:100], every),
        ("1,000 x 2,881", wide, every),
        ("50,000 x 3", rng.normal(size=(50_000, 3)), every[:2]),
        ("5,000 x 101 small integers", rng.integers(0, 3, (5000, 101)), every[:2]),
        ("3,000 x 77 Fortran float32", rng.normal(size=(77, 3000)).astype("f4").T, every[::2]),
        ("5,000 x 200,000 CSR", scattered, every[1:3]),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, points, suffixes in cases:
            labels = rng.choice([-1, 1], points.shape[0])
            for suffix in suffixes:
                yield from _write_and_read(name, points, labels, Path(folder), suffix)
        yield _words_row(rng, Path(folder) / "words.csv")
        yield from _dataset_rows(Path(folder))
        yield from _hypothesis_rows(rng.normal(size=500_000), Path(folder))


def _hypothesis_rows(weights, folder):
    ours, theirs, halfspace = folder / "ours.json", folder / "theirs.json", Halfspace(weights)
    save = partial(save_hypothesis, halfspace, ours, force=True)

    def plain_save():
        theirs.write_text(json.dumps({"kind": "halfspace", "weights": weights.tolist()}))
        _flush(theirs)

    def plain_load(path):
        return np.array(json.loads(path.read_bytes())["weights"])

    work = f".json, a halfspace of {len(weights):,} weights"
    yield Row(
        f"write {work}",
        Side("save_hypothesis", save),
        Side("json.dumps", plain_save),
        lambda *_: np.array_equal(plain_load(ours), plain_load(theirs)),
    )
    save()
    yield Row(
        f"read {work}",
        Side("load_hypothesis", lambda: load_hypothesis(ours).weights),
        Side("json.loads", partial(plain_load, ours)),
        np.array_equal,
    )


def _dataset_rows(folder):
    data = generate(points=2000, test_points=200, seed=0)
    for suffix, (writer, write, reader, read) in _BASELINES.items():
        name = "test" if suffix in (".csv", ".svm") else "train"
        split, ours, theirs = getattr(data, name), folder / f"a{suffix}", folder / f"b{suffix}"
        export = partial(write_points, split, ours, force=True)

        def plain_export(write=write, split=split, theirs=theirs):
            write(theirs, *split.arrays())
            _flush(theirs)

        def plain_check(read=read, ours=ours):
            points, labels = read(ours)
            return np.count_nonzero(np.sign(points @ data.witness.weights) == labels)

        work = f"{suffix}, {len(split):,} points of the default instance"
        yield Row(
            f"export {work}",
            Side("write_points", export),
            Side(f"arrays() and {writer}", plain_export),
            lambda *_, a=ours, b=theirs: _same(read_labeled(a), read_labeled(b), 1e-14),
        )
        export()
        yield Row(
            f"check {work}",
            Side("check_file", lambda ours=ours: check_file(ours, data.witness).correct),
            Side(f"{reader} and X @ w", plain_check),
            operator.eq,
        )


def _write_and_read(name, points, labels, folder, suffix):
    ours, theirs = folder / f"ours{suffix}", folder / f"theirs{suffix}"
    writer, write, reader, read = _BASELINES[suffix]
    write_ours = partial(write_points, (points, labels), ours, force=True)
    yield Row(
        f"write {suffix}, {name}",
        Side("write_points", write_ours),
        Side(writer, lambda: (write(theirs, points, labels), _flush(theirs))),
        # scikit-learn prints 16 digits, and the shortest digits of a float32 are fewer still.
        lambda *_: _same(read_labeled(ours), read_labeled(theirs), 1e-6),
    )
    if not sparse.issparse(points) or suffix == ".svm":
        write_ours()
        yield Row(
            f"read {suffix}, {name}",
            Side("read_labeled", lambda: read_labeled(ours)),
            Side(reader, lambda: read(ours)),
            _same,
        )


def _words_row(rng, path):
    numbers, words = rng.normal(size=(5000, 40)).tolist(), rng.choice(["cat", "dog"], 5000)
    lines = (
        f"{','.join(map(repr, row))},{word}\n" for row, word in zip(numbers, words, strict=True)
    )
    path.write_text("".join(lines))

    def load():
        table = np.loadtxt(path, [("X", "f8", 40), ("y", "U3")], delimiter=",")
        return table["X"], np.where(table["y"] == "dog", 1, -1)

    ours = Side("read_labeled", lambda: read_labeled(path))
    return Row("read .csv, 5,000 x 40 with words as labels", ours, Side("np.loadtxt", load), _same)


def _same(one, other, tolerance=0.0):
    return abs(one[0] - other[0]).max() <= tolerance and np.array_equal(one[1], other[1])


def _flush(path):
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _save_text(path, points, labels):
    digits = {"float64": "%.17g", "float32": "%.9g", "int64": "%d"}[points.dtype.name]
    header = "".join(f"x{column}," for column in range(points.shape[1])) + "label"
    np.savetxt(path, np.column_stack([points, labels]), digits, ",", header=header, comments="")


def _load_text(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def _dump_svmlight(path, points, labels):
    dump_svmlight_file(points, labels, str(path), zero_based=False)
    if sparse.issparse(points):  # or the file would lose its width
        text = path.read_bytes()
        path.write_bytes(text.replace(b"\n", b" %d:0\n" % points.shape[1], 1))


def _save_npz(path, points, labels):
    if sparse.issparse(points):
        parts = {f"X_{p}": getattr(points, p) for p in ("data", "indices", "indptr", "shape")}
        np.savez(path, y=labels, **parts)
    else:
        np.savez(path, X=points, y=labels)


def _load_npz(path):
    with np.load(path) as file:
        return file["X"], file["y"]


def _save_hdf5(path, points, labels):
    with h5py.File(path, "w") as file:
        file.update(X=points, y=labels)


def _load_hdf5(path):
    with h5py.File(path) as file:
        return file["X"][()], file["y"][()]


_BASELINES = {
    ".csv": ("np.savetxt", _save_text, "np.loadtxt", _load_text),
    ".svm": ("dump_svmlight_file", _dump_svmlight, "load_svmlight_file", load_svmlight_file),
    ".npz": ("np.savez", _save_npz, "np.load", _load_npz),
    ".h5": ("h5py", _save_hdf5, "h5py", _load_hdf5),
}
