"""Seeded random draws that are the same on every machine, thread count and library version."""

from ptfhard.sampling.streams import Rng, Stream, as_stream, new_seed

__all__ = ["Rng", "Stream", "as_stream", "new_seed"]
