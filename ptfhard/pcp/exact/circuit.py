"""A polynomial laid out for evaluation on draws, modulo several primes.

With S the scale of the draws and t = bηS, S times a point is a short sum of *atoms*: each of its
vertices' all-ones blocks times (level + t), and each noisy unit vector times (offset − t). A last
atom, times S, carries the biases.
"""

import math
from typing import NamedTuple

import numpy as np

from ptfhard.arrays import Floats, Integers
from ptfhard.limits import require_memory
from ptfhard.pcp.exact.residues import WholeExpression, sums_modulo
from ptfhard.pcp.expression import Expression, expanded, ranks
from ptfhard.pcp.parameters import Parameters
from ptfhard.ptf.monomials import PADDING, Table
from ptfhard.ptf.points import starts_of

_MOST_REWRITTEN_TERMS = 1 << 23
_REWRITING_COST = 15  # of a term, against that of meeting it at one point


class Circuit(NamedTuple):
    """The forms by atom, and the terms as a tree in which a node multiplies in one more form."""

    atom_starts: Integers  # atom a's entries run from here to the next atom's
    entry_forms: Integers
    entry_weights: Integers  # (entries, primes)
    child_starts: Integers  # node n's children, by increasing form; node 0 is the empty product
    node_forms: Integers
    node_coefficients: Integers  # (nodes, primes)
    primes: Floats
    inverses: Floats  # of the product of the earlier primes, modulo each


def build_circuit(
    whole: WholeExpression, parameters: Parameters, primes: list[int], points: int
) -> tuple[Circuit, int]:
    """The circuit for a job of this many points, and how many forms it has."""
    expression, scale = whole.expression, int(parameters.scale)
    ambient = parameters.vertices * parameters.labels
    if _pays_to_rewrite(expression, parameters, points):
        sources, over_atoms = _over_atoms(expression, parameters)
        factors, count = over_atoms.factors, len(over_atoms.biases)
        atoms, owners = over_atoms.columns, over_atoms.owners

        def weights(prime: int) -> Integers:
            return np.ones(count, int)
    else:
        factors, count = expression.factors, len(expression.biases)
        sources, biased = np.arange(len(factors)), np.flatnonzero(expression.biases)
        heads = ambient + expression.columns // parameters.labels
        last = np.full(len(biased), ambient + parameters.vertices)
        atoms = np.concatenate([expression.columns, heads, last])
        owners = np.concatenate([expression.owners, expression.owners, biased])

        def weights(prime: int) -> Integers:
            residues = whole.weights.modulo(prime)
            return np.concatenate([residues, residues, whole.biases.modulo(prime)[biased]])

    require_memory(
        16 * ambient + (len(atoms) + factors.size) * (48 + 4 * len(primes)),
        "the polynomial in exact arithmetic",
        "use fewer terms or forms, or a smaller instance",
    )
    entries, keys = ranks(atoms * count + owners)
    entry_atoms, entry_forms = np.divmod(keys, max(count, 1))
    ends, parents, node_forms = _tree(factors, count)
    entry_weights = np.empty((len(keys), len(primes)), np.int32)
    coefficients = np.empty((len(node_forms), len(primes)), np.int32)
    inverses, product = [], 1
    for column, prime in enumerate(primes):
        entry_weights[:, column] = sums_modulo(entries, weights(prime), len(keys), prime)
        by_term = whole.term_residues(prime, scale)[sources]
        coefficients[:, column] = sums_modulo(ends, by_term, len(node_forms), prime)
        inverses.append(pow(product % prime, -1, prime))
        product *= prime
    circuit = Circuit(
        starts_of(np.bincount(entry_atoms, minlength=ambient + parameters.vertices + 1)),
        entry_forms,
        entry_weights,
        starts_of(np.bincount(parents, minlength=len(node_forms))) + 1,
        node_forms,
        coefficients,
        np.array(primes, float),
        np.array(inverses, float),
    )
    return circuit, count


def _pays_to_rewrite(expression: Expression, parameters: Parameters, points: int) -> bool:
    """A point has kT variables but few atoms; against that, a term becomes 2^d terms."""
    terms, variables = len(expression.factors), len(expression.columns)
    rewritten = terms << expression.degree
    if not expression.expanded or not 0 < rewritten <= _MOST_REWRITTEN_TERMS:
        return False
    if variables <= 2 * np.count_nonzero(np.diff(expression.columns // parameters.labels)) + 2:
        return False
    share = parameters.blocks / parameters.vertices
    met = variables * share + terms * math.pow(share, expression.degree)
    return _REWRITING_COST * rewritten <= points * met


def _over_atoms(expression: Expression, parameters: Parameters) -> tuple[Integers, Expression]:
    """Put (its block's atom + its own) for each variable. Each new term names its source."""
    ambient = parameters.vertices * parameters.labels
    table = np.append(expression.columns, PADDING)[expression.factors]
    sources = np.arange(len(table))
    for place in range(expression.degree):
        rows = np.flatnonzero(table[:, place] != PADDING)
        copies = table[rows]
        copies[:, place] = ambient + copies[:, place] // parameters.labels
        table, sources = np.concatenate([table, copies]), np.append(sources, sources[rows])
    return sources, expanded(np.sort(table), np.ones(len(table)))


def _tree(factors: Table, count: int) -> tuple[Integers, Integers, Integers]:
    """Each term's node, each node's parent (but the root's), and each node's form."""
    lacking = (factors == PADDING).sum(axis=1)
    ends, nodes = np.zeros(len(factors), int), 1
    parents, forms = [np.empty(0, int)], [np.zeros(1, int)]
    for depth in range(factors.shape[1]):
        rows = np.flatnonzero(lacking + depth < factors.shape[1])
        places, keys = ranks(ends[rows] * count + factors[rows, lacking[rows] + depth])
        ends[rows] = nodes + places
        nodes += len(keys)
        parents.append(keys // max(count, 1))
        forms.append(keys % max(count, 1))
    return ends, np.concatenate(parents), np.concatenate(forms)
