"""The witness on a planted instance against our best attacks on a random one, as k grows."""

import ptfhard as ph
from ptfhard.learners.attacks import ATTACKS
from research import accuracy, accuracy_axis, curve, panels, save

RECIPE = {"vertices": 512, "basis": "local", "points": 0, "test_points": 100_000, "seed": 0}
LABELS = (32, 48, 64, 96, 128, 192, 256)
LEARNERS = {"degree 3": "combination-3", "degree 1": "annealing", "all-ones": "all-ones"}


def measure(labels):
    # D grows with k. At a fixed D the best forms would stay as sparse, and the gap as small.
    planted, random = (
        ph.generate(RECIPE, family=family, labels=labels, graph_degree=3 * labels // 16)
        for family in ("planted", "random")
    )
    attacks = {
        (label, data is planted): accuracy(ATTACKS[name], data)
        for label, name in LEARNERS.items()
        for data in (planted, random)
    }
    return ph.check(planted, planted.witness).accuracy, attacks


def main():
    figure, axes = panels()
    witnesses, attacks = zip(*map(measure, LABELS), strict=True)
    curve(axes, "witness, planted", LABELS, witnesses, "--", color="black")
    for label in LEARNERS:
        colour = curve(axes, f"{label}, random", LABELS, [each[label, False] for each in attacks])
        on_planted = [each[label, True] for each in attacks]
        curve(axes, f"{label}, planted", LABELS, on_planted, "x", color=colour, markersize=8)
    axes.set_xscale("log", base=2)
    axes.set_xticks(LABELS, map(str, LABELS))
    axes.set_xlabel("labels k, with D = 3k/16")
    accuracy_axis(axes)
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.56))
    save(figure, "gap-against-labels.png")


if __name__ == "__main__":
    main()
