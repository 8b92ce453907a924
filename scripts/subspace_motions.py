"""How often subspace recovery separates rigid motions, on simulated and on real tracks.

A scene is solved if each motion is one entry and at most 2% of the points are misassigned.
Recovery is given rank 4, and as alpha the smallest motion's share or nine tenths of it.
"""

import itertools
from functools import partial
from pathlib import Path

import click
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from ptfhard.subspace import recover

KINDS = ("checkerboard", "traffic", "articulated")


def simulated(kind, motions, generator):
    """Tracks in pixels of a 640 × 480 perspective camera, and each track's motion."""
    time = np.linspace(0, 1, generator.integers(15, 61))[:, None]
    shares = generator.dirichlet([4] + [2] * (motions - 1))
    sizes = 25 + (shares * (generator.integers(100, 551) - 25 * motions)).astype(int)
    bodies = [_background(kind, sizes[0], generator) + 0 * time[:, None]]
    if kind == "articulated":
        bodies += _limbs(sizes[1:], time, generator)
    else:
        draw = _car if kind == "traffic" else _board
        bodies += [draw(size, time, generator) for size in sizes[1:]]
    places = np.concatenate(bodies, axis=1) + _path(time, 0.4, generator)[:, None]
    places = places @ Rotation.from_rotvec(_path(time, 0.08, generator)).as_matrix()
    image = (700 * places[..., :2] / places[..., 2:] + [320, 240]).transpose(1, 0, 2)
    error = generator.normal(size=image.shape).cumsum(axis=1) * np.sqrt(2 / len(time))
    error = 0.95 * error + 0.3 * generator.normal(size=image.shape)
    image += error * generator.uniform(0.2, 1) * generator.lognormal(-0.25, 0.5, (len(image), 1, 1))
    return image.reshape(len(image), -1), np.repeat(range(motions), sizes)


def _direction(generator):
    vector = generator.normal(size=3)
    return vector / np.linalg.norm(vector)


def _path(time, length, generator):
    """A bent path, with the shake of a hand."""
    shake = 0.01 * generator.normal(size=(len(time), 3)).cumsum(axis=0)
    bend = 0.4 * np.sin(np.pi * time) * _direction(generator)
    return length * generator.uniform(0.5, 1.5) * (time * _direction(generator) + bend + shake)


def _turned(points, turns):
    return points @ Rotation.from_rotvec(turns).as_matrix()


def _background(kind, size, generator):
    depths = generator.uniform(*((15, 50) if kind == "traffic" else (10, 13)), (size, 1))
    return depths * generator.uniform([-0.4, -0.3, 1], [0.4, 0.3, 1], (size, 3))


def _board(size, time, generator):
    """One to three faces of a box, which turns, slides or does both."""
    points = generator.uniform(-1, 1, (size, 3))
    points[range(size), generator.integers(generator.integers(1, 4), size=size) - 1] = -1
    turn, slide = ((0.4, 0), (0, 1), (0.4, 1))[generator.integers(3)]
    turns = 0.4 * _direction(generator) + _path(time, turn, generator)
    centre = generator.uniform([-2, -1.5, 8], [2, 1.5, 10]) + _path(time, slide, generator)
    return _turned(points, turns) + centre[:, None]


def _car(size, time, generator):
    """A box that slides on the ground, and may steer."""
    points = generator.uniform(-1, 1, (size, 3)) * [2, 0.7, 0.9]
    heading = generator.uniform(0, 2 * np.pi) + generator.choice([0, 0.2]) * time
    steps = np.hstack([np.cos(heading), 0 * time, np.sin(heading)]) / len(time)
    centre = generator.uniform([-5, 1.5, 15], [5, 2, 25])
    centre = centre + generator.uniform(2, 5) * steps.cumsum(axis=0)
    return _turned(points, heading * [0, 1, 0]) + centre[:, None]


def _limbs(sizes, time, generator):
    """A chain of boxes, each turning about the end of the one before."""
    joint, turns = generator.uniform([-1, -1, 9], [1, 1, 10]) + 0 * time, 0
    for size in sizes:
        turns = turns + _path(time, 0.5, generator)
        pose = Rotation.from_rotvec([0, 0, generator.uniform(0, 2 * np.pi)])
        points = generator.uniform([0.3, -0.4, -0.4], [2, 0.4, 0.4], (size, 3))
        yield _turned(pose.apply(points), turns) + joint[:, None]
        joint = joint + _turned(pose.apply([2.2, 0, 0]), turns)


def excerpt(sequences, generator):
    """At least half of the frames and of the points of one real sequence."""
    X, labels = sequences[generator.integers(len(sequences))]
    frames = X.shape[1] // 2
    kept = generator.random(len(X)) < generator.uniform(0.6, 1)
    return _frames(X[kept], generator.integers(frames // 2, frames + 1), generator), labels[kept]


def recombined(sequences, motions, generator):
    """Motions from different real sequences, as one scene."""
    groups = [X[labels == label] for X, labels in sequences for label in np.unique(labels)]
    chosen = [groups[place] for place in generator.permutation(len(groups))[:motions]]
    frames = generator.integers(15, min(group.shape[1] for group in groups) // 2 + 1)
    parts = [_frames(group, frames, generator) for group in chosen]
    return np.vstack(parts), np.repeat(range(motions), [*map(len, parts)])


def _frames(X, count, generator):
    first = generator.integers(X.shape[1] // 2 - count + 1)
    return X[:, 2 * first : 2 * (first + count)]


def families(sequences):
    """{name: a function from a generator to a scene}."""
    made = {
        f"{kind}, {motions} motions": partial(simulated, kind, motions)
        for kind, motions in itertools.product(KINDS, (2, 3))
    }
    if sequences:
        made["real, excerpts"] = partial(excerpt, sequences)
        for motions in (2, 3):
            made[f"real, {motions} motions recombined"] = partial(recombined, sequences, motions)
    return made


def trial(draw, seed):
    """The entries found beyond the number of motions, and the share of points misassigned."""
    X, labels = draw(np.random.default_rng(seed))
    labels = np.unique(labels, return_inverse=True)[1]
    alpha = np.bincount(labels).min() / len(labels) * (0.9 if seed % 2 else 1)
    found = recover(X, alpha=alpha, rank=4, rng=0)
    counts = np.zeros((labels.max() + 1, len(found) + 1))
    np.add.at(counts, (labels, found.labels), 1)
    matched = counts[linear_sum_assignment(counts[:, :-1], maximize=True)].sum()
    return len(found) - len(counts), 1 - matched / len(labels)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=Path, metavar="[NPZ files of real tracks, X and labels]")
@click.option("--scenes", default=20, show_default=True, help="Of each family.")
@click.option("--seed", default=1000, show_default=True, help="Of the first scene.")
def main(files, scenes, seed):
    sequences = [(file["X"], file["labels"]) for file in map(np.load, files)]
    click.echo("| scenes | runs | solved | too few entries | too many | mean misassigned |")
    click.echo("|---" * 6 + "|")
    for name, draw in families(sequences).items():
        extra, wrong = np.transpose([trial(draw, seed + place) for place in range(scenes)])
        counts = map(np.sum, ((extra == 0) & (wrong <= 0.02), extra < 0, extra > 0))
        click.echo(f"| {name} | {scenes} | {' | '.join(map(str, counts))} | {wrong.mean():.1%} |")


if __name__ == "__main__":
    main()
