"""What at least two keys use."""

from numpy.random import Generator


def unrelated_sizes(rng: Generator) -> dict[str, int]:
    """Sizes with h < d_h, at which no two of the known mistakes give the same count."""
    h, d_h = rng.integers([5, 15], [14, 90]).tolist()
    return {"d": h * d_h, "h": h, "d_h": d_h}
