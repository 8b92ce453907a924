"""What `ptfhard info` says of each kind of file."""

from pathlib import Path
from typing import Any

from ptfhard.datasets.dataset import load
from ptfhard.formats.label_cover import load_label_cover
from ptfhard.labelcover.measures import measure
from ptfhard.pcp.folding import build_basis


def describe_file(path: Path) -> dict[str, Any]:
    """The report for a dataset, or for a Label Cover instance in JSON."""
    if path.suffix.lower() == ".json":
        return _describe_cover(path)
    return load(path).info()


def _describe_cover(path: Path) -> dict[str, Any]:
    cover, labeling = load_label_cover(path)
    return {
        "vertices": cover.vertices,
        "labels": cover.labels,
        "edge_labels": cover.edge_labels,
        "edges": cover.edge_count,
        **measure(cover),
        "labeling_value": None if labeling is None else cover.value(labeling),
        "dimension": build_basis(cover, "local").dimension if cover.connected else None,
    }
