"""The names, suffixes and version that the writers and readers of plain points agree on."""

from ptfhard.errors import FormatError
from ptfhard.version import __version__

EXPORT_FORMAT = "ptfhard-export"
EXPORT_VERSION = 1
# A sparse matrix `X` is stored as the arrays `X_data`, `X_indices`, `X_indptr` and `X_shape`.
CSR_PARTS = ("data", "indices", "indptr", "shape")
FORMAT_OF_SUFFIX = {
    ".h5": "hdf5", ".hdf5": "hdf5", ".npz": "npz", ".csv": "csv",
    ".svm": "svmlight", ".svmlight": "svmlight", ".libsvm": "svmlight",
}  # fmt: skip


def require_known_version(version: int, source: object, known: int = EXPORT_VERSION) -> None:
    """Refuse a file from a later release, whose layout may mean something else."""
    if version > known:
        raise FormatError(
            f"{source} is too new: it has format version {version}, and ptfhard {__version__} "
            f"reads up to {known}; upgrade ptfhard"
        )
