"""Bench tasks on a Dask cluster. A task carries all that it needs, so no folder is shared."""

import itertools
import secrets
import threading
from collections import defaultdict
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from ptfhard.datasets.sharding import connect, share, submit
from ptfhard.errors import PtfhardError
from ptfhard.extras import require
from ptfhard.learners.plugins import Plugin
from ptfhard.learners.results import Row
from ptfhard.learners.running.runner import Runner
from ptfhard.learners.tasks import Setting, Task

_MOST_SUBMITTED = 10_000

# On a worker: each job's runners, by thread.
_runners: dict[str, dict[int, Runner]] = defaultdict(dict)
_stopped: set[str] = set()


def run_on_cluster(tasks: list[Task], client: Any) -> Generator[Row, None, None]:
    """Rows as they finish. Dask gives a lost worker's tasks to another."""
    job, waiting, running = secrets.token_hex(8), iter(tasks), {}
    with connect(client) as client:
        plugins = {task.plugin.name: task.plugin for task in tasks}
        shared = {name: share(client, plugin) for name, plugin in plugins.items()}
        finished = require("distributed").as_completed(loop=client.loop)

        def start(count: int) -> None:
            for task in itertools.islice(waiting, count):
                parts = task.setting, shared[task.plugin.name], task.time_limit, task.memory_limit
                running[future := submit(client, _run, job, *parts)] = task
                finished.add(future)

        try:
            start(_MOST_SUBMITTED)
            for future in finished:
                yield _row_of(future, running.pop(future))
                start(1)
        finally:
            with suppress(Exception):  # the scheduler may be what failed
                client.cancel(list(running))
                client.run(_stop, job, on_error="ignore")


def _row_of(future: Any, task: Task) -> Row:
    try:
        return dict(future.result())
    except require("distributed").KilledWorker:
        return task.row(status="crashed", message="Dask lost every worker that it gave this task")
    except CancelledError as error:
        raise PtfhardError(
            "the Dask scheduler has gone or has cancelled the job; finished rows are stored"
        ) from error


def _run(job: str, setting: Setting, plugin: Plugin, time_limit: float, memory_limit: int) -> Row:
    runner = _runners[job].setdefault(threading.get_ident(), Runner(threads=1))
    if job in _stopped:
        runner.close()
    return runner.run(Task(setting, plugin, time_limit, memory_limit))


def _stop(job: str) -> None:
    _stopped.add(job)
    for runner in list(_runners.pop(job, {}).values()):
        runner.close()
