"""Saika's model and measures, read directly from the equations."""

import itertools

import numpy as np


def bonds(shape, periodic):
    """Each pair of nearest neighbours, once."""
    height, width = shape
    pairs = set()
    for row, column in np.ndindex(height, width):
        for down, right in [(row + 1, column), (row, column + 1)]:
            other = (down % height, right % width)
            if (periodic or other == (down, right)) and other != (row, column):
                pairs.add(frozenset([(row, column), other]))
    return [tuple(pair) for pair in pairs]


def exact_distribution(bits, *, levels, coupling, field, temperature, periodic):
    """Every state of the lattice, and its probability."""
    states = np.array(list(itertools.product(range(levels), repeat=bits.size)), dtype=float)
    states = states.reshape(-1, *bits.shape)
    energy = field * ((states - bits * (levels - 1.0)) ** 2).sum(axis=(1, 2))
    for a, b in bonds(bits.shape, periodic):
        energy += coupling * (states[:, *a] - states[:, *b]) ** 2
    weights = np.exp((energy.min() - energy) / temperature)
    return states, weights / weights.sum()


def exact_moments(bits, **model):
    """The mean and standard deviation of each site, by enumeration."""
    states, probabilities = exact_distribution(bits, **model)
    mean = np.tensordot(probabilities, states, 1)
    return mean, np.sqrt(np.tensordot(probabilities, (states - mean) ** 2, 1))


def gaussian_mean(bits, *, levels, coupling, field, periodic):
    """(I + (J / h) Laplacian)⁻¹ τ: the mean if levels were continuous and unbounded."""
    matrix = np.eye(bits.size)
    for bond in bonds(bits.shape, periodic):
        ends = [np.ravel_multi_index(site, bits.shape) for site in bond]
        matrix[np.ix_(ends, ends)] += coupling / field * np.array([[1, -1], [-1, 1]])
    return np.linalg.solve(matrix, bits.ravel() * (levels - 1.0)).reshape(bits.shape)


def edge_statistics(original, halftone, estimate, periodic):
    """Equations (12) to (15), and the edge length of each image."""
    pairs = bonds(original.shape, periodic)
    o, h, step = (
        np.array([abs(int(image[a]) - int(image[b])) for a, b in pairs])
        for image in (original, halftone, estimate)
    )
    o, h, g = o > 0, h > 0, step > 0
    return {
        "length_gh": (g & h).sum(),
        "gradient_gh": step[h].sum(),
        "length_gho": (g & h & o).sum(),
        "gradient_gho": step[h & o].sum(),
        "length_o": o.sum(),
        "length_h": h.sum(),
        "length_g": g.sum(),
    }
