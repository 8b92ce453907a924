"""Hard point sets for halfspace and PTF learners, certified scoring, and subspace recovery."""

import lazy_loader

from ptfhard.version import __version__ as __version__

# Names load on first use (SPEC 1), so that the command line starts without NumPy.
# `__init__.pyi` lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
