"""From slopes back to an image: weighted least squares, by multigrid conjugate gradients."""

from dataclasses import dataclass

import numpy as np

from divnorm.backends.jit import kernel
from divnorm.contrast.pyramid import Plane, Slopes

_DAMPING = 0.8
# Joining 2×2 cells doubles the distance between them, which about halves their coupling.
_COARSE_COUPLING = 0.55
_TOLERANCE = 1e-3
_MOST_STEPS = 40


def integrate(
    wanted: Slopes, stiffness: Slopes, anchor: Plane, mass: Plane, start: Plane | None = None
) -> Plane:
    """Return the u that minimizes Σ stiffness·(∇u − wanted)² + Σ mass·(u − anchor)²."""
    across, down = stiffness[0] * wanted[0], stiffness[1] * wanted[1]
    residual = mass * anchor - across - down
    residual[:, 1:] += across[:, :-1]
    residual[1:] += down[:-1]

    grid = _Grid.build(*stiffness, mass)
    solution = np.zeros_like(mass) if start is None else start.copy()
    residual -= grid.apply(solution)
    direction, previous = np.zeros_like(mass), 1.0
    for _ in range(_MOST_STEPS):
        error = grid.cycle(residual)
        # The cycle's output estimates what is still missing, in the image's own units.
        if _dot(error, error) <= _TOLERANCE * error.size:
            break
        progress = _dot(residual, error)
        direction *= progress / previous
        direction += error
        response = grid.apply(direction)
        step, previous = progress / _dot(direction, response), progress
        solution += step * direction
        residual -= step * response
    return solution


@dataclass(frozen=True)
class _Grid:
    across: Plane
    down: Plane
    mass: Plane
    relaxation: Plane
    coarser: "_Grid | None"

    @staticmethod
    def build(across: Plane, down: Plane, mass: Plane) -> "_Grid":
        diagonal = mass + across + down
        diagonal[:, 1:] += across[:, :-1]
        diagonal[1:] += down[:-1]
        if mass.size == 1:
            return _Grid(across, down, mass, 1 / diagonal, None)
        outer_across, outer_down = across * _COARSE_COUPLING, down * _COARSE_COUPLING
        outer_across[:, ::2] = outer_down[::2] = 0
        coarser = _Grid.build(_join(outer_across), _join(outer_down), _join(mass))
        return _Grid(across, down, mass, _DAMPING / diagonal, coarser)

    def apply(self, plane: Plane) -> Plane:
        out = np.empty_like(plane)
        _apply(plane, self.across, self.down, self.mass, out)
        return out

    def cycle(self, residual: Plane) -> Plane:
        """Solve roughly: relax, correct from the coarser grid, relax again."""
        guess = self.relaxation * residual
        if self.coarser is not None:
            _spread(self.coarser.cycle(_join(residual - self.apply(guess))), guess)
            guess += self.relaxation * (residual - self.apply(guess))
        return guess


def _dot(first: Plane, second: Plane) -> float:
    # Not BLAS, whose idle threads spin against ours.
    return float(np.einsum("ij,ij->", first, second))


def _join(fine: Plane) -> Plane:
    height, width = fine.shape
    rows = fine[::2].copy()
    rows[: height // 2] += fine[1::2]
    coarse = rows[:, ::2].copy()
    coarse[:, : width // 2] += rows[:, 1::2]
    return coarse


def _spread(coarse: Plane, fine: Plane) -> None:
    height, width = fine.shape
    rows = np.empty((len(coarse), width), np.float32)
    rows[:, ::2], rows[:, 1::2] = coarse, coarse[:, : width // 2]
    fine[::2] += rows
    fine[1::2] += rows[: height // 2]


@kernel
def _apply(plane: Plane, across: Plane, down: Plane, mass: Plane, out: Plane) -> None:
    # Differences come first: the mass is too small to survive rounding beside the couplings.
    height, width = plane.shape
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            out[y, x] = (
                mass[y, x] * plane[y, x]
                + down[above, x] * (plane[y, x] - plane[above, x])
                + down[y, x] * (plane[y, x] - plane[below, x])
            )
        for x in range(width - 1):
            out[y, x] += across[y, x] * (plane[y, x] - plane[y, x + 1])
        for x in range(width - 1):
            out[y, x + 1] += across[y, x] * (plane[y, x + 1] - plane[y, x])
