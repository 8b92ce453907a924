"""The same call on two threads and on one."""

import ptfhard as ph
from benchmarks.harness import Row, Side
from benchmarks.points import dataset
from ptfhard.pcp.draws import sample_draws
from ptfhard.sampling import Stream


def scaling_row(work, run, target=1.7):
    def on(threads):
        def timed():
            ph.set_threads(threads)
            return run()

        return timed

    return Row(
        work, Side("two threads", on(2)), Side("one thread", on(1)), lambda a, b: a == b, target
    )


def rows():
    data, local = dataset(points=4_000_000), dataset(basis="local")
    yield scaling_row(
        "draw 4,000,000 points",
        lambda: sample_draws(data.parameters, Stream(0), 4_000_000).offsets[-1],
    )
    yield scaling_row(
        "halfspace on 4,000,000 stored points", lambda: ph.check(data.train, data.witness)
    )
    yield scaling_row(
        "halfspace on 4,000,000 fresh points", lambda: ph.check(data.fresh(4_000_000), data.witness)
    )
    yield scaling_row("build 100,000 sparse points", lambda: local.train.arrays()[0].data[-1])
    yield scaling_row(
        "build 16,384 dense points (limited by memory)",
        lambda: data.train[:16_384].arrays()[0][-1, -1],
        None,
    )
    points, labels = Stream(1).gaussians(200_000, 200), Stream(2).integers(2, 1, 200_000)[0]
    terms = {tuple(sorted(term)): 1.0 for term in Stream(3).integers(200, 2000, 3).tolist()}
    cubic = ph.Polynomial(terms)
    yield scaling_row("2,000 cubic terms on 200 columns", lambda: ph.check((points, labels), cubic))
