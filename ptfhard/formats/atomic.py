"""Writes that either finish or leave the final name untouched.

A writer fills a hidden `.partial` file and holds a lock on it. The system drops the lock when the
writer dies, which is how a later write to that folder knows a leftover and deletes it.
"""

import errno
import fcntl
import os
import secrets
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from ptfhard.errors import InputError, OutputExistsError

PathLike: TypeAlias = str | os.PathLike[str]

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)
# Some shared file systems keep locks to one machine, so each machine clears only its own files.
_PREFIX = f".ptfhard-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"
_SWEEP_SECONDS = 60


def check_output(path: PathLike, *, force: bool) -> Path:
    """Refuse an output path that cannot or may not be written. Call it before long work."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file; give the name of a file to write")
    if not target.absolute().parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if os.path.lexists(target) and not force:
        raise _exists(target)
    _delete_leftovers(Path(os.path.realpath(target)).parent, time.time() // _SWEEP_SECONDS)
    return target


@contextmanager
def atomic_output(path: PathLike, *, force: bool) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it there if the block succeeds."""
    target = check_output(path, force=force)
    destination = Path(os.path.realpath(target))  # write through a symbolic link, not over it
    temporary = destination.with_name(f"{_PREFIX}{secrets.token_hex(8)}.partial")
    try:
        with temporary.open("xb") as held:
            with suppress(OSError):  # where there are no locks, nothing is cleared either
                fcntl.flock(held, fcntl.LOCK_EX)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            if force:
                with suppress(FileNotFoundError, PermissionError):  # a private file stays private
                    temporary.chmod(destination.stat().st_mode & 0o777)
                temporary.replace(destination)
            else:
                _move_without_replacing(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise
    finally:
        with suppress(OSError):  # it may be gone, or never have been made
            temporary.unlink()


@lru_cache(maxsize=64)
def _delete_leftovers(folder: Path, period: float) -> None:
    """Delete what killed writers left, once a period, so that many small writes stay cheap."""
    for leftover in folder.glob(f"{_PREFIX}{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError):
            status = leftover.lstat()
            # A writer that has only just made its empty file may not have locked it yet.
            settled = status.st_size or status.st_mtime < time.time() - _SWEEP_SECONDS
            if settled and stat.S_ISREG(status.st_mode):
                with leftover.open("rb+") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    leftover.unlink()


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
