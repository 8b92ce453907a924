"""The one table of recipe keys. It needs no NumPy, so that `--help` can list them at once."""

from typing import Any, Literal, NamedTuple


class Key(NamedTuple):
    """A TOML key, a Python keyword and a --flag."""

    kind: Literal["word", "whole", "real", "switch", "input"]
    help: str
    default: Any = None  # None where it follows from other keys, or there is none
    scopes: tuple[str, ...] = ()  # the families, or p0 and p1, that take it; () means all
    words: tuple[str, ...] = ()
    least: int = 0
    most: int = 2**128
    recorded: bool = True  # False if it cannot change the points; an input never is recorded


_DRAWN = ("planted", "random")
_FAMILIES = (*_DRAWN, "cnf", "file")

KEYS = {
    "family": Key("word", "Where the instance comes from.", "planted", _FAMILIES, _FAMILIES),
    "vertices": Key("whole", "V.", 64, _DRAWN, least=2),
    "graph_degree": Key("whole", "D, the edges at each vertex.", 12, _DRAWN, least=1),
    "labels": Key("whole", "k, the labels of a vertex.", 64, (*_DRAWN, "p0", "p1"), least=1),
    "edge_labels": Key("whole", "L, the range of a projection.", 4, _DRAWN, least=1, most=2**20),
    "cnf": Key("input", "A formula, as a DIMACS file.", None, ("cnf",)),
    "smoothness": Key("whole", "J.", 1, ("cnf",), least=1, most=1000),
    "repetitions": Key("whole", "R.", 1, ("cnf",), least=1, most=1000),
    "regular": Key("switch", "Go through 3SAT-5, for a regular graph.", False, ("cnf",)),
    "assignment": Key("input", "A satisfying one, as solver output or JSON.", None, ("cnf",)),
    "solver_seconds": Key(
        "whole", "The SAT solver's time; 0 means no witness.", 60, ("cnf",), recorded=False
    ),
    "label_cover": Key("input", "Your own instance, as a JSON file.", None, ("file",)),
    "labeling": Key("input", "A perfect labeling of it, as a JSON file.", None, ("file",)),
    "pcp": Key("word", "The test.", "folded", words=("folded", "basic", "p0", "p1")),
    "degree": Key("whole", "d, the PTF degree that the test aims at.", 1, least=1, most=100),
    "blocks": Key("whole", "T, the vertices in a point; 10·d if unset.", least=1),
    "noise": Key("real", "ε; 0.1/T if unset.", words=("paper",), most=1),
    "margin": Key("real", "η.", 2.0**-20, words=("paper",), most=2**10),
    "xi": Key("real", "ξ, from which `paper` values follow.", 0.1, most=1),
    "coins": Key("whole", "N; 0 means true Gaussians; 2^40 or what the margin needs if unset."),
    "basis": Key(
        "word", "Orthonormal up to V·k = 8,192 if unset.", None, _FAMILIES, ("orthonormal", "local")
    ),
    "points": Key("whole", "Training points.", 100_000),
    "test_points": Key("whole", "Test points.", 20_000),
    "seed": Key("whole", "Drawn and recorded if unset."),
    "instance_seed": Key("whole", "Fixes the instance alone; follows from seed if unset."),
}
