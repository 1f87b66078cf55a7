"""Inputs with the kinds of structure that can defeat a threshold, a pivot or a radix."""

from collections.abc import Iterator

import numpy as np

from ...cases import Array, Case, dtype_named, from_normal

# The spread of a tight cluster around 1: from a few to a few thousand representable values.
CLUSTER_WIDTHS = {"float64": 1e-12, "float32": 1e-5, "float16": 4e-3, "bfloat16": 2e-2}


def patterns(case: Case) -> Iterator[tuple[str, Array]]:
    """Yield named arrays of the case's shape and dtype, patterned along its axis."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(case.shape)
    chance = rng.random(case.shape)
    along_axis = [1] * len(case.shape)
    along_axis[case.axis] = case.n
    position = np.arange(case.n).reshape(along_axis)
    ramp = 6 * position / case.n - 3
    ascending = np.sort(noise, case.axis)
    is_integer = dtype_named(case.dtype).kind in "iu"
    width = (
        (0.05 if case.dtype.endswith("int8") else 1e-4)
        if is_integer
        else CLUSTER_WIDTHS[case.dtype]
    )
    cluster = 1 + width * noise
    shapes = {
        "random": noise,
        "asc": ascending,
        "desc": np.flip(ascending, case.axis),
        "ramp up": ramp + 0.05 * noise,
        "ramp down": 0.05 * noise - ramp,
        "saw": position % 64 / 16 - 2,
        "sine": np.sin(position / 15.5) + 0.01 * noise,
        "const": np.ones(1),
        "zeros": np.where(chance < 0.99, 0, noise),
        "-inf": np.where(chance < 0.99, -np.inf, noise),  # an integer dtype gets a very low value
        "cluster": cluster,
        "outliers": np.where(chance < 0.999, cluster, noise),
    }
    if case.dtype.startswith("uint"):
        del shapes["-inf"]  # its lowest value is zero
    if not is_integer:
        shapes["NaN"] = np.where(chance < 0.1, np.nan, noise)
    for name, values in shapes.items():
        x = from_normal(np.broadcast_to(values, case.shape).copy(), case.dtype)
        if name == "zeros":  # zero itself, not the centre of an unsigned range
            x[chance < 0.99] = 0
        yield name, x
