"""From a CNF formula to the Smooth Label Cover instance of BGS Theorem 2.2."""

from ptfhard.labelcover.cnf.cover import FormulaCover
from ptfhard.labelcover.cnf.formula import Formula
from ptfhard.labelcover.cnf.normal_form import NormalForm

__all__ = ["Formula", "FormulaCover", "NormalForm"]
