"""Standard errors of one estimate, and a check of the model on the means that the fit did not use up."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.estimation.dependence import spreads
from zerorate.estimation.fitting import Tangent


@dataclass(frozen=True)
class Estimate:
    theta: Vector
    covariance: Matrix
    half_widths: Vector  # of the 95% intervals
    inflation: Vector  # of each standard error, over what independent rows of the model would give
    misfit: float  # n·rᵀΛ⁻¹r, which is χ² if the rows are independent and follow the model
    surplus: int  # its degrees of freedom
    p_value: float | None

    @property
    def standard_errors(self) -> Vector:
        return np.sqrt(np.diag(self.covariance))

    def moved_to(self, theta: Vector) -> "Estimate":
        """A rougher estimate from the same means. Its distance from this one counts as error."""
        gap = theta - self.theta
        covariance, half_widths = self.covariance + np.outer(gap, gap), np.hypot(self.half_widths, 1.96 * gap)
        return replace(self, theta=theta, covariance=covariance, half_widths=half_widths)


def assess(
    theta: Vector, tangent: Tangent, blocks: Matrix, sizes: Integers, units: Integers | None
) -> Estimate:
    """A standard error is the larger of the model's and what the blocks show, with Monte Carlo error."""
    rows, draws = int(sizes.sum()), tangent.local.draws
    means = sizes @ blocks / rows
    one_row = tangent.gain @ tangent.covariance @ tangent.gain.T
    covariance = modelled = one_row * (1 / rows + 1 / draws)
    variances = np.diag(modelled)
    half_widths = -ndtri(0.025) * np.sqrt(variances)
    for spread in spreads((blocks - means) @ tangent.gain.T, sizes, units):
        measured = spread.covariance + one_row / draws
        half_widths = np.maximum(half_widths, stdtrit(spread.degrees, 0.975) * np.sqrt(np.diag(measured)))
        if np.sum(np.diag(measured) / np.diag(modelled)) > np.sum(np.diag(covariance) / np.diag(modelled)):
            covariance = measured
        variances = np.maximum(variances, np.diag(measured))
    covariance = covariance + np.diag(variances - np.diag(covariance))
    inflation = np.sqrt(variances / np.diag(modelled))
    return Estimate(theta, covariance, half_widths, inflation, *_check_fit(tangent, blocks, sizes, units))


def _check_fit(
    tangent: Tangent, blocks: Matrix, sizes: Integers, units: Integers | None
) -> tuple[float, int, float | None]:
    """Hansen's J test, with Rao and Scott's correction if blocks vary more than independent rows do."""
    rows, columns, white = int(sizes.sum()), tangent.local.columns, tangent.white
    surplus, means = white.shape[1] - len(tangent.theta), sizes @ blocks / rows
    if not surplus:
        return 0.0, 0, None
    residual = (means - columns.mean - columns.cross @ tangent.step(means)) @ white
    square, unit = float(residual @ residual), 1 / rows + 1 / tangent.local.draws
    p_value = float(chdtrc(surplus, square / unit))
    if len(sizes) > 1:
        unused = white @ null_space((white.T @ columns.cross).T, rcond=0)
        for spread in spreads((blocks - means) @ unused, sizes, units):
            measured = spread.covariance + np.eye(surplus) / tangent.local.draws
            if (total := float(np.trace(measured))) > 0 and math.isfinite(total):
                degrees = total**2 / float(np.sum(measured**2))
                p_value = max(p_value, float(fdtrc(degrees, degrees * spread.degrees, square / total)))
    return square / unit, surplus, p_value
