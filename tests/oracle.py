"""Eqs. 1 to 13 with dense matrices, one coefficient and one neighbour at a time."""

import numpy as np

import divnorm as dn


class Oracle:
    """The coefficients of all levels, and of the parents of the last, as one vector."""

    def __init__(self, model, subbands):
        self.model = model
        levels = [*subbands.bands, model.pyramid.top_parents(subbands)]
        self.shapes = [level.shape for level in levels]
        self.starts = np.cumsum([0] + [level.size for level in levels])
        self.x = np.concatenate([level.ravel() for level in levels])
        self.count = self.starts[-2]
        self.links = np.array(list(self._links())).T

    def _links(self):
        """Yield (coefficient, its band, neighbour number, that neighbour, its sign)."""
        for level, shape in enumerate(self.shapes):
            for index, (band, y, x) in enumerate(np.ndindex(shape), self.starts[level]):
                for number, (up, turn, dy, dx) in enumerate(self.model.neighbourhood.offsets):
                    if level + up < len(self.shapes):
                        place = band + turn, (y >> up) + dy, (x >> up) + dx
                        yield index, band, number, *self._find(level + up, *place)

    def _find(self, level, band, y, x):
        count, height, width = self.shapes[level]
        steerable = isinstance(self.model.pyramid, dn.SteerablePyramid)
        if self.model.pyramid.edges == "periodic":
            y, x = y % height, x % width
        # A band is an angle of band * 180° / count, which a mirror reflects.
        while not 0 <= y < height:
            y, band = (-1 - y if y < 0 else 2 * height - 1 - y), -band if steerable else band
        while not 0 <= x < width:
            x, band = (-1 - x if x < 0 else 2 * width - 1 - x), count - band if steerable else band
        half_turns, band = divmod(band, count)
        sign = -1 if steerable and half_turns * (count - 1) % 2 else 1
        return self.starts[level] + (band * height + y) * width + x, sign

    def matrices(self, a, c):
        rows, bands, numbers, columns, signs = self.links
        mean, variance = np.zeros((2, len(self.x), len(self.x)), np.result_type(a, c))
        np.add.at(mean, (rows, columns), a[bands, numbers] * signs)
        np.add.at(variance, (rows, columns), c[bands, numbers])
        return mean, variance

    def moments(self, a, b, c):
        mean, variance = self.matrices(a, c)
        y = self.x - mean @ self.x
        return y[: self.count], (b + variance @ (y * y))[: self.count]

    def forward(self):
        y, variance = self.moments(self.model.a, self.model.b, self.model.c)
        return np.sign(y) * np.sqrt(y * y / variance)

    def cost(self, a, b, c):
        y, variance = self.moments(a, b, c)
        return (np.log(variance) + y * y / variance).sum()

    def inverse(self, r):
        """Return the levels of x. The parents of the last level are given, not solved for."""
        mean, variance = self.matrices(self.model.a, self.model.c)
        own, top = slice(self.count), slice(self.count, None)
        top_z = (self.x - mean @ self.x)[top] ** 2
        identity, u = np.eye(self.count), r * r
        known = self.model.b + variance[own, top] @ top_z
        z = np.linalg.solve(identity - u[:, None] * variance[own, own], u * known)
        y = np.sign(r) * np.sqrt(z)
        x = np.linalg.solve(identity - mean[own, own], y + mean[own, top] @ self.x[top])
        parts = np.split(x, self.starts[1:-2])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=False)]
