"""The variables and bases in which BGS §4.1 and §4.2 rewrite a polynomial."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ptfhard.arrays import Floats, Integers, whole_number
from ptfhard.errors import InputError
from ptfhard.limits import require_memory
from ptfhard.pcp.draws import Draws
from ptfhard.pcp.expression import distinct_rows
from ptfhard.ptf.monomials import PADDING, Table, monomial_count


def w_basis(clean: int) -> Floats:
    """Equation (26): row i gives W_i from a block's clean variables, and W_0 is their mean.

    >>> w_basis(2)
    array([[ 0.5,  0.5],
           [ 0.5, -0.5]])
    """
    return u_basis(clean) / math.sqrt(clean)


def u_basis(blocks: int) -> Floats:
    """Equation (27): orthonormal rows that give U from the blocks' means. Row 0 is constant."""
    from scipy.linalg import helmert

    return helmert(whole_number("the size of a basis", blocks, 1), full=True)


class Choice(NamedTuple):
    """What the analysis holds fixed of one run of the test: its vertices and its noise set I."""

    vertices: Integers
    noisy: Integers  # ambient coordinates v·k + i, on those vertices
    labels: int  # k

    @classmethod
    def of(cls, draws: Draws, point: int, labels: int) -> "Choice":
        """The choice that the test made for one point."""
        point = range(len(draws.labels))[point]
        noisy = draws.coordinates[draws.starts[point] : draws.starts[point + 1]]
        return cls(draws.vertices[point].astype(int), noisy.astype(int), labels)

    def without(self, block: int) -> "Choice":
        """The other blocks, and the noise on them."""
        kept = self.noisy // self.labels != self.vertices[block]
        return Choice(np.delete(self.vertices, block), self.noisy[kept], self.labels)

    def variables(self, ambient_dimension: int) -> sparse.csr_array:
        """The points that the test can make, as a combination of these rows.

        The rows' multipliers are the variables that survive Lemma 4.1: each block's clean mean W,
        and then each noisy variable Z.
        """
        columns = (self.vertices[:, None] * self.labels + np.arange(self.labels)).ravel()
        rows = np.repeat(np.arange(len(self.vertices)), self.labels)
        is_noisy = np.isin(columns, self.noisy)
        rows[is_noisy] = len(self.vertices) + np.arange(len(self.noisy))
        shape = (len(self.vertices) + len(self.noisy), ambient_dimension)
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


class ProductBasis:
    """Monomials in the `plain` first variables times unit-norm Hermite polynomials in the rest.

    This is Definition 4.5, up to a total degree. Row e of `elements` lists each variable as often
    as its degree in element e, after padding of -1. Lower degrees come first. Here x³ is
    3·H₁ + √6·H₃:

    >>> ProductBasis(0, 1, 3).products(np.array([[1.0, 0.0]]), np.array([[0, 0, 0]])) ** 2
    array([[0., 9., 0., 6.]])
    """

    def __init__(self, plain: int, gaussian: int, degree: int) -> None:
        count = plain + gaussian
        self._plain, self._count = plain, count
        require_memory(
            monomial_count(count, max(degree - 1, 0)) * count * (120 + 24 * degree),
            f"the basis of polynomials of degree {degree} in {count} variables",
            "lower the degree, or use fewer blocks",
        )
        self.elements: Table = np.full((1, degree), PADDING)
        # Step j multiplies a polynomial of degree j by an affine form: its input is their outer
        # product, with the constant as the last variable.
        self._steps: list[sparse.csr_array] = []
        for _ in range(degree):
            self._grow()
        self.hermite_degrees = (self.elements >= plain).sum(axis=1)

    def __len__(self) -> int:
        return len(self.elements)

    def products(self, forms: Floats, factors: Table) -> Floats:
        """The coefficients of each row's product of affine forms, whose constants come last."""
        one = np.eye(1, self._count + 1, self._count)
        forms, product = np.vstack([forms, one]), np.ones((len(factors), 1))  # padding reads `one`
        for step, column in zip(self._steps, factors.T, strict=True):
            outer = product[:, :, None] * forms[column][:, None, :]
            product = outer.reshape(len(factors), step.shape[0]) @ step
        return product

    @property
    def work(self) -> int:
        """How many numbers `products` holds at once for each row."""
        return self._steps[-1].shape[0] if self._steps else 1

    def values(self, points: ArrayLike) -> Floats:
        """Each element at each point."""
        from scipy.special import eval_hermitenorm, factorial

        points = np.atleast_2d(np.asarray(points, float))
        if points.shape[1] != self._count:
            raise InputError(f"a point needs {self._count} variables, got {points.shape[1]}")
        values = np.ones((len(points), len(self)))
        for variable, column in enumerate(points.T[:, :, None]):
            powers = (self.elements == variable).sum(axis=1)
            hermite = eval_hermitenorm(powers, column) / np.sqrt(factorial(powers))
            values *= column**powers if variable < self._plain else hermite
        return values

    def _grow(self) -> None:
        size, width = len(self.elements), self._count + 1
        sources, variables = np.divmod(np.arange(size * width), width)
        raised = self.elements[sources]
        raised[:, 0] = np.where(variables < self._count, variables, PADDING)
        is_gaussian = raised[:, 0] >= self._plain
        # x·H_a = √(a + 1)·H_{a+1} + √a·H_{a−1}
        weights = np.where(is_gaussian, np.sqrt((raised == raised[:, :1]).sum(axis=1)), 1.0)
        targets, self.elements = distinct_rows(np.sort(raised))
        down = np.flatnonzero(is_gaussian & (targets < size))
        rows = np.append(np.arange(size * width), targets[down] * width + variables[down])
        entries = (np.append(weights, weights[down]), (rows, np.append(targets, sources[down])))
        self._steps.append(sparse.csr_array(entries, (size * width, len(self.elements))))
