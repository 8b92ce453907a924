"""Time ptfhard beside its baselines, with equal threads and compilation excluded."""

import importlib
import time

import click
from benchmarks.harness import measure
from threadpoolctl import threadpool_limits

from ptfhard.threads import set_threads


@click.command(help=__doc__)
@click.argument("areas", nargs=-1)
@click.option("--match", default="", help="Run only the rows whose name holds this text.")
@click.option("--threads", default=1, show_default=True)
@click.option("--cpu-time", is_flag=True, help="Use CPU time, for a busy machine.")
def main(areas: tuple[str, ...], match: str, threads: int, cpu_time: bool) -> None:
    clock = time.process_time if cpu_time else time.perf_counter
    set_threads(threads)
    for area in areas:
        for row in importlib.import_module(f"benchmarks.{area}").rows():
            if match not in row.work:
                continue
            with threadpool_limits(threads):
                ours, our_result = measure(row.ours, clock)
                theirs, their_result = measure(row.baseline, clock)
            if not row.agree(our_result, their_result):
                raise click.ClickException(f"{row.work}: the two sides disagree")
            ratio = (theirs / row.baseline.items) / (ours / row.ours.items)
            click.echo(
                f"{row.work}: {ours * 1e3:.3f} ms; {row.baseline.name}: {theirs * 1e3:.3f} ms; "
                f"{ratio:.2f}x per item (target {row.target or 1:g})"
            )


if __name__ == "__main__":
    main()
