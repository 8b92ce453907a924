"""Draw docs/img/bench-*.png. The rows are kept in out/, so a second run only draws."""

import re
from pathlib import Path

from PIL import Image

import ptfhard as ph

ROOT = Path(__file__).parent.parent
OUT = ROOT / "out" / "bench-figures"


def draw(name, learners, instances=None, **keys):
    rows = ph.bench(learners, instances, results=OUT / "rows.jsonl", **keys)
    ph.report(rows, OUT / "bench.png", force=True)
    with Image.open(OUT / f"bench-{name}.png") as image:
        small = image.convert("RGB").resize((image.width * 2 // 3, image.height * 2 // 3))
        small.quantize(128).save(ROOT / "docs" / "img" / f"bench-{name}.png", optimize=True)


def main():
    OUT.mkdir(parents=True, exist_ok=True)
    page = (ROOT / "docs" / "evaluate.md").read_text()
    (mine := OUT / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    draw("ladder", [f"{mine}:learn", "logistic", "perceptron", "all-ones"])
    draw(
        "sizes",
        ["logistic", "perceptron", "l1-regression"],
        "wide-margin",
        margin=[2**-5, 2**-7],
        points=[30, 100, 300, 1000, 3000],
        seed=range(3),
    )
    draw(
        "phase",
        ["logistic", "l1-regression"],
        "wide-margin",
        margin=[2.0**-power for power in (4, 6, 8, 10, 12)],
        labels=[16, 32, 64],
        points=2000,
    )


if __name__ == "__main__":
    main()
