"""Writes that either finish or leave the final name untouched."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from ptfhard.errors import InputError, OutputExistsError

PathLike: TypeAlias = str | os.PathLike[str]

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


def check_output(path: PathLike, *, force: bool) -> Path:
    """Refuse an output path that cannot or may not be written. Call it before long work."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file; give the name of a file to write")
    if not target.absolute().parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if os.path.lexists(target) and not force:
        raise _exists(target)
    return target


@contextmanager
def atomic_output(path: PathLike, *, force: bool) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it there if the block succeeds."""
    target = check_output(path, force=force)
    destination = target.resolve()  # write through a symbolic link, not over it
    temporary = destination.with_name(f".ptfhard-{secrets.token_hex(8)}.partial")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if force:
            temporary.replace(destination)
        else:
            _move_without_replacing(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _move_without_replacing(temporary: Path, target: Path) -> None:
    try:
        os.link(temporary, target)  # unlike a rename, fails if another writer got there first
    except FileExistsError:
        raise _exists(target) from None
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        temporary.rename(check_output(target, force=False))


def _exists(target: Path) -> OutputExistsError:
    return OutputExistsError(f"{target} exists; pass --force (force=True in Python) to replace it")
