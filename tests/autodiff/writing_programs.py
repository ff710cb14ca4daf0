"""Random programs of views and writes: steps over a growing list of arrays, which run on plain NumPy too."""

import operator

import numpy as np
from hypothesis import strategies as st

SHAPES = [(4,), (2, 3), (3, 3), (4, 2), (2, 3, 2)]


def _basic_key(shape, rng):
    def part(n):
        start, step = int(rng.integers(n)), int(rng.choice([1, 1, 2, -1]))
        return [start, start - n, slice(None), slice(start, None, step), slice(None, start + 1)][rng.integers(5)]

    key = [part(n) for n in shape[: rng.integers(1, len(shape) + 1)]]
    if rng.random() < 0.2:
        key.insert(rng.integers(len(key) + 1), None)
    return (*key, ...) if rng.random() < 0.2 else tuple(key)


def _fancy_key(shape, rng):
    kind, axis = rng.integers(4), rng.integers(len(shape))
    if kind == 0:
        return (rng.random(shape[: axis + 1]) < 0.5,)
    if kind == 1:
        return tuple(rng.integers(-n, n, 3) for n in shape)
    chosen = rng.integers(shape[axis], size=3) if kind == 2 else rng.random(shape[axis]) < 0.5
    return (*[slice(None)] * axis, chosen)


def _key(shape, rng):
    return (_fancy_key if rng.random() < 0.35 else _basic_key)(shape, rng)


def _value(b, shape, rng):
    """A function of the array `b` that fits `shape`. It may be a view of `b`, which may overlap what is written."""
    size, kind = int(np.prod(shape)), rng.integers(4)
    if kind == 0:
        return lambda b: 0.75
    if kind == 1 or not size:
        return lambda b: np.mean(np.sin(b))
    if b.shape == shape:
        return lambda b: b
    if size <= b.size:
        return lambda b: b.reshape(-1)[:size].reshape(shape)
    return lambda b: np.cos(b).ravel()[np.arange(shape[-1]) % b.size]


VIEWS_OR_COPIES = [
    *(lambda a: a.T, lambda a: a.reshape(-1), lambda a: a.ravel(), lambda a: a.T.ravel(), lambda a: a.flatten()),
    *(lambda a: a.reshape(a.shape[::-1]), lambda a: a.reshape(-1, order="F"), lambda a: np.ravel(a, "F")),
    *(lambda a: a.copy(), np.copy, lambda a: np.tanh(a.T), lambda a: a * 0.5, lambda a: a.astype(float)),
    *(np.flip, lambda a: a.swapaxes(0, -1), lambda a: np.moveaxis(a, 0, -1), lambda a: np.expand_dims(a, 1)),
    *(np.squeeze, np.atleast_2d, lambda a: np.array_split(a, 2)[0], lambda a: next(iter(a)), lambda a: a.real),
    *(lambda a: np.cumsum(a, 0), lambda a: np.roll(a, 1, 0), lambda a: np.concatenate([a, a]), lambda a: +a),
    *(lambda a: np.clip(a, -9, 9), lambda a: np.where(a > 9, 0, a), np.zeros_like, lambda a: np.tile(a, 1)),
    *(lambda a: np.rot90(a) if a.ndim > 1 else a[:], lambda a: np.stack([a, a], -1).sum(-1), lambda a: a.flat[1:]),
]


def _step(arrays, rng):
    """A function that changes the list `arrays`, or one of its arrays."""
    i, j = rng.integers(len(arrays), size=2)
    a, b, kind = arrays[i], arrays[j], rng.integers(12)
    key = _key(a.shape, rng)
    part, whole = _value(b, np.shape(a[key]), rng), _value(b, a.shape, rng)
    update = [operator.iadd, operator.isub, operator.imul][rng.integers(3)]
    if kind < 3:
        move = VIEWS_OR_COPIES[rng.integers(len(VIEWS_OR_COPIES))]
        return lambda xs: xs.append(move(xs[i]))
    if kind < 5:
        return lambda xs: xs.append(xs[i][key])
    if kind < 7:  # NumPy's result is undefined if an index array's writes overlap their source
        return lambda xs: xs[i].__setitem__(key, 1 * part(xs[j]))
    if kind == 7:
        return lambda xs: xs[i].__setitem__(key, update(xs[i][key], np.tanh(part(xs[j]))))
    if kind == 8:
        return lambda xs: update(xs[i], np.tanh(whole(xs[j])) if update is operator.imul else whole(xs[j]))
    if kind == 9:
        ufunc = [np.add, np.multiply][rng.integers(2)]
        return lambda xs: ufunc.at(xs[i], key, np.tanh(part(xs[j])))
    mask = rng.random(a.shape) < 0.5
    return [
        lambda xs: np.sin(xs[i], out=xs[i]),
        lambda xs: np.add(xs[i], whole(xs[j]), out=xs[i], where=mask),
        lambda xs: np.copyto(xs[i], whole(xs[j]), where=mask),
        lambda xs: xs[i].fill(np.mean(xs[j])),
        lambda xs: np.fill_diagonal(xs[i], np.sum(xs[j])) if xs[i].ndim == 2 else None,
        lambda xs: xs[i].flat.__setitem__(slice(None, None, 2), np.mean(xs[j])),
        lambda xs: xs[i].__setitem__(xs[i] > 9, np.mean(xs[j])),
    ][rng.integers(7)]


def program_from(seed, length=12):
    """A function that gives all its arrays as it leaves them, and arguments for it."""
    rng = np.random.default_rng(seed)
    arguments = [np.array(rng.uniform(-1, 1, SHAPES[rng.integers(5)]), order=rng.choice(["C", "F"])) for _ in range(2)]
    arrays, steps = [x.copy("K") for x in arguments], []

    def run(step, xs):
        step(xs)
        if not (np.ndim(xs[-1]) and np.size(xs[-1])):
            xs.pop()

    for _ in range(length):
        steps.append(_step(arrays, rng))
        run(steps[-1], arrays)

    def program(*xs):
        xs = list(xs)
        for step in steps:
            run(step, xs)
        return xs

    return program, arguments


programs = st.builds(program_from, st.integers(0, 2**32), st.integers(3, 16))
