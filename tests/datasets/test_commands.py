import json
import shlex

import pytest
from click.testing import CliRunner

import ptfhard as ph
from ptfhard.cli import main

SMALL = "--vertices 16 --graph-degree 4 --edge_labels 3 --points 2e3 --test-points 4000 --seed 0"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, *, fails=False):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return run


def test_generate_info_witness_check(run):
    made = run(f"generate -o d.h5 {SMALL} --margin 2^-18 --json")
    info = run("info d.h5 --json")
    assert info["content_hash"] == made["content_hash"] == ph.generate(info["recipe"]).content_hash
    assert info["dimension"] == 16 * 64 - 32 * 2 - 15
    assert (info["recipe"]["margin"], info["labeling_value"]) == (2**-18, 1)
    assert "largest preimage" in run("info d.h5")
    run("witness d.h5 -o h.json")
    run("witness d.h5 -o ones.npz --all-ones")
    assert run("check d.h5 h.json --json")["accuracy"] == pytest.approx(0.952, abs=0.015)
    assert run("check d.h5 ones.npz --json")["accuracy"] == pytest.approx(0.5, abs=0.03)
    assert ph.check("d.h5", ph.load_hypothesis("h.json"), split="train").points == 2000


def test_an_own_instance(run):
    data = ph.generate(vertices=12, graph_degree=3, points=0, seed=0)
    ph.save_label_cover(data.label_cover, "c.json", labeling=data.labeling)
    assert run("info c.json --json")["dimension"] == data.dimension
    assert run("generate --family file --label-cover c.json -o d.h5 --points 9 --json")[
        "has_witness"
    ]


def test_refusals_are_one_clear_message(run, tmp_path):
    run(f"generate -o d.h5 {SMALL} --family random")
    before = (tmp_path / "d.h5").read_bytes()
    for line, message in [
        (f"generate -o d.h5 {SMALL}", "--force"),
        ("generate -o no/such/d.h5", "no folder"),
        ("generate -o d.csv", "ptfhard export"),
        ("generate -o e.h5 --points many", "whole number"),
        ("witness d.h5 -o h.json", "no witness"),
    ]:
        assert message in run(line, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["d.h5"]
    assert (tmp_path / "d.h5").read_bytes() == before


def test_warnings_keep_json_clean(run):
    assert run(f"generate -o d.h5 {SMALL} --noise paper --json")["points"] == 2000
    assert "Warning: with these parameters" in run(f"generate -o e.h5 {SMALL} --noise paper")
