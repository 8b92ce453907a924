"""Label Cover instances (BGS Definition 2.1) and their families."""

from ptfhard.labelcover.instance import LabelCover

__all__ = ["LabelCover"]
