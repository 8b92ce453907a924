"""Time ptfhard beside its baselines, with equal threads and compilation excluded.

With no AREA, every area runs, and --write then replaces the figures of docs/performance.md.
"""

import importlib
import multiprocessing
import os
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_times
from ptfhard.threads import set_threads

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
MARK = "<!-- scripts/benchmark.py writes all that follows. -->"
AREAS = {
    "points": "Datasets",
    "checker": "Hypotheses on arrays",
    "threads": "Two threads against one",
    "formulas": "Formulas",
    "exact": "Exact mode and decoding",
    "files": "Files",
    "subspace": "Subspace recovery",
    "runner": "Learners",
    "commands": "Whole jobs",
}
FIXED_SECONDS = 0.2e-3  # what any call may cost beyond its baseline
RATIO_HEADER = ("Work", "Time", "Baseline", "Ratio", "Target")
JOB_HEADER = ("Job", "Time", "Peak memory", "Target")


def ratio_line(row, clock, threads):
    with threadpool_limits(threads):
        if not row.agree(row.ours.run(), row.baseline.run()):  # this run may compile
            raise click.ClickException(f"{row.work}: the two sides disagree")
        ours, theirs = best_times(row, clock)
    theirs *= row.ours.items / row.baseline.items
    ratio = theirs / ours
    if row.target is None:
        met, target = ours <= theirs + FIXED_SECONDS, ""
    else:
        met, target = ratio >= row.target, f"{row.target:g}×"
    shown = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.{2 + (ratio >= 1)}g}×"
    return row.work, duration(ours), row.baseline.name, shown, verdict(target, met)


def job_line(job):
    seconds, peak = job.run()
    budgets = [job.seconds and duration(job.seconds), job.gib and f"{job.gib} GiB"]
    target = ", ".join(filter(None, budgets))
    met = seconds <= (job.seconds or seconds) and peak <= (job.gib or peak)
    return job.work, duration(seconds), f"{peak:.2f} GiB", verdict(target, met)


def verdict(target, met):
    return target if met else f"{target} **missed**".strip()


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def run_area(area, match, threads, cpu_time):
    """The area's Markdown table, printed as it is made."""
    module, table = importlib.import_module(f"benchmarks.{area}"), []
    clock = time.process_time if cpu_time else time.perf_counter
    set_threads(threads)

    def add(cells):
        table.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        click.echo(table[-1])

    header = JOB_HEADER if area == "commands" else RATIO_HEADER
    add(header)
    add(["---"] * len(header))
    for row in module.rows():
        if match in row.work:
            add(job_line(row) if area == "commands" else ratio_line(row, clock, threads))
    return "\n".join(table)


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    packages = ("numpy", "scipy", "scikit-learn", "numba")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    return (
        f"Machine: {model}, {os.cpu_count()} cores. Python {platform.python_version()}, {versions}."
    )


@click.command(help=__doc__)
@click.argument("areas", metavar="[AREA]...", type=click.Choice(AREAS), nargs=-1)
@click.option("--match", default="", help="Run only the rows whose name holds this text.")
@click.option("--threads", default=1, show_default=True)
@click.option("--cpu-time", is_flag=True, help="Use CPU time, for a busy machine.")
@click.option("--write", is_flag=True, help="Put the figures in docs/performance.md.")
def main(areas, match, threads, cpu_time, write):
    if write and (areas or match or cpu_time or threads != 1):
        raise click.UsageError("the page holds one whole run, so --write takes no other option")
    sections = []
    for area in areas or AREAS:
        # A process for each area, so that one's data does not crowd the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            table = pool.submit(run_area, area, match, threads, cpu_time).result()
        sections.append(f"## {AREAS[area]}\n\n{table}")
    if write:
        preface = PAGE.read_text().partition(MARK)[0]
        PAGE.write_text("\n\n".join([preface + MARK, machine(), *sections]) + "\n")


if __name__ == "__main__":
    main()
