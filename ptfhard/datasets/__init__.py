"""Recipes, datasets, and checking hypotheses on them."""

from ptfhard.datasets.checking import check
from ptfhard.datasets.dataset import Dataset, load
from ptfhard.datasets.generation import generate
from ptfhard.datasets.split import Split

__all__ = ["Dataset", "Split", "check", "generate", "load"]
