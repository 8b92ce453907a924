import io
import zipfile

import h5py
import numpy as np
import pytest

from ptfhard.errors import FormatError, InputError, LimitError
from ptfhard.formats.points import batches_of, open_labeled, read_labeled, read_table

X = np.array([[2**62 + 1, 2], [3, 4], [5, 6]])
Y = np.array([1, 0, 1])
CSR = {"X_data": [1.0, 2], "X_indices": [0, 3], "X_indptr": [0, 1, 1, 2], "X_shape": [3, 4]}


@pytest.fixture(params=["npz", "compressed npz", "hdf5"])
def saved(request, tmp_path):
    def save(**arrays):
        path = tmp_path / "arrays"  # the content tells the format
        if request.param == "hdf5":
            with h5py.File(path, "w") as file:
                file.update(arrays)
        else:
            with path.open("wb") as file:
                (np.savez if request.param == "npz" else np.savez_compressed)(file, **arrays)
        return path

    return save


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": Y},
        {"x": X, "Y": Y[:, None], "other": np.eye(3)},
        {"features": X, "labels": ["b", "a", "b"]},
        {"X": np.asfortranarray(X), "y": ["é".encode(), b"a", "é".encode()]},
        {"X": X.astype(">i8"), "y": Y.astype(bool)},
        {"X_train": -X, "y_train": 1 - Y, "X_test": X, "y_test": Y},
        {"X_train": X, "y_train": Y, "X_test": X[:0], "y_test": Y[:0]},
    ],
)
def test_points_and_labels_are_found_and_integers_kept(saved, arrays):
    points, labels, _ = read_labeled(saved(**arrays))
    assert (points.dtype.kind, points.tolist(), labels.tolist()) == ("i", X.tolist(), [1, -1, 1])


def test_a_split_is_chosen_and_reported(saved):
    path = saved(X_train=-X, y_train=1 - Y, X_test=X, y_test=Y)
    assert read_labeled(path).report["split"] == "test"
    points, labels, report = read_labeled(path, split="train")
    assert (points[1, 0], labels[0], report["split"]) == (-3, -1, "train")
    with pytest.raises(InputError, match="no splits"):
        read_labeled(saved(X=X, y=Y), split="test")


def test_labels_may_be_a_column_or_any_array(saved):
    path = saved(X=np.column_stack([X, Y]), sick=1 - Y)
    points, labels, _ = read_labeled(path, label_column=-1)
    assert (points.tolist(), labels.tolist()) == (X.tolist(), [1, -1, 1])
    assert read_labeled(path, label_column="sick").y.tolist() == [-1, 1, -1]
    with pytest.raises(FormatError, match=r"only 'sick'.*--label-column"):
        read_labeled(path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"A": X, "B": X, "y": Y}, "needs a 2-D array named X"),
        ({"X": np.ones((3, 2, 2)), "other": X, "y": Y}, r"X \(3, 2, 2\)"),
        ({"X": X.T, "y": Y}, r"shape \(3,\).*2 rows"),
        ({"X": X, "y": np.eye(3, 2)}, r"shape \(3, 2\)"),
        ({"X": X * 1j, "y": Y}, "complex"),
        ({"X": X[:0], "y": Y[:0]}, "no points"),
        ({"X": X, "y": [1, np.nan, 1]}, "row 1"),
        (CSR | {"y": Y, "X_indptr": [0, 2, 1, 2]}, "do not fit"),
        (CSR | {"y": Y, "X_indptr": [0, 1, 1, 9]}, "do not fit"),
        (CSR | {"y": Y, "X_shape": [10**12, 4]}, "do not fit"),
        (CSR | {"y": Y, "X_indices": [0, 4]}, "outside 0 to 3"),
        (CSR | {"y": Y, "X_indices": [-1, 3]}, "outside 0 to 3"),
    ],
)
def test_unusable_arrays_are_explained(saved, arrays, message):
    with pytest.raises(InputError, match=message):
        read_labeled(saved(**arrays))


def test_batches_make_up_the_matrix(saved):
    points = np.arange(1_200_000, dtype=np.float64).reshape(-1, 600) % 7
    with open_labeled(saved(X=points, y=np.ones(2000))) as labeled:
        batches = [*batches_of(labeled.X)]
    assert len(batches) > 1
    assert np.array_equal(np.concatenate(batches), points)


def test_a_truncated_file_is_named_as_such(saved):
    path = saved(X=np.eye(50), y=np.ones(50))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(FormatError, match="truncated"):
        read_table(path)


def test_an_npy_file_is_read_whole_or_not_at_all(tmp_path):
    np.save(path := tmp_path / "points.npy", X)
    assert read_table(path).values.tolist() == X.tolist()
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(FormatError, match="truncated"):
        read_table(path)


def test_a_changed_bit_in_an_npz_file_is_found(tmp_path):
    np.savez(path := tmp_path / "points.npz", X=np.ones((900, 9)), y=np.ones(900))
    content = bytearray(path.read_bytes())
    content[40_000] ^= 1
    path.write_bytes(content)
    with pytest.raises(FormatError, match="damaged"):
        read_table(path)


def test_an_npz_file_that_claims_a_huge_shape_is_refused(tmp_path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 100)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(FormatError, match="needs 800,000,000,000,000 bytes"):
        read_table(tmp_path / "huge.npz")


@pytest.mark.parametrize("shape", [(10**12, 100), (2, 10**12)])
def test_an_hdf5_file_that_claims_a_huge_shape_is_refused(tmp_path, shape):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("X", shape, "f8", chunks=(1, 100))
    with pytest.raises(LimitError, match="TiB of memory"):
        read_table(tmp_path / "huge.h5")


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "extra.npz", X=X, y=Y, notes=np.array([{}, {}, {}]))
    assert read_labeled(tmp_path / "extra.npz").y.tolist() == [1, -1, 1]
    np.savez(tmp_path / "labels.npz", X=X, y=Y.astype(object))
    with pytest.raises(FormatError, match="pickled"):
        read_labeled(tmp_path / "labels.npz")


def test_foreign_files_are_named_as_such(tmp_path):
    for name, message in [("text.h5", "not an HDF5 file"), ("text.npz", "not an npz file")]:
        (tmp_path / name).write_text("1,2\n")
        with pytest.raises(FormatError, match=message):
            read_table(tmp_path / name)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(FormatError, match="spreadsheet as CSV"):
        read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize("other", ["X", "X_train"])
def test_unlabeled_test_points_never_borrow_other_labels(saved, other):
    with pytest.raises(FormatError, match="no array of labels called y_test"):
        read_labeled(saved(**{other: -X}, y=Y, X_test=X), split="test")
