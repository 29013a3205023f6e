"""The center during inference: it gathers the means of blocks, and turns them into estimates."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.errors import InputError, listing
from zerorate.estimation.design import Estimator
from zerorate.estimation.family import Family
from zerorate.estimation.fitting import Fitter, NotConvergedError
from zerorate.estimation.uncertainty import Estimate, assess
from zerorate.federation.alignment import Selection
from zerorate.federation.features import reinstall
from zerorate.federation.means import MeanStream, bits_per_decision
from zerorate.federation.nodes import Nodes
from zerorate.quantise import Quantiser
from zerorate.report import Report
from zerorate.studies.settings import Settings

_FEWEST_BITS = 4  # a coarser step is too large for its error to act as noise


class Estimation:
    """A design's quantisers and estimator, for blocks of about these sizes."""

    def __init__(self, family: Family, design: Estimator, settings: Settings, sizes: Integers) -> None:
        _require_same_model(family, design)
        self._blocks, self._rounded = (
            design.features.blocks,
            _quantisers(family, design, settings, float(sizes.mean())),
        )
        self.quantisers = self._rounded or _counting(design, settings, sizes)
        noise = np.zeros(sum(design.features.dims.values()))
        for name, quantiser in self._rounded.items():
            noise[self._blocks[name]] = (
                quantiser.step.astype(np.float64) ** 2 / 12 * (sizes @ sizes) / sizes.sum()
            )
        self._fitter = Fitter(
            partial(design.chosen.local, family), design.theta, linear=family.linear, noise=noise
        )
        self._own_estimate = _own_estimator(family, design) if settings.estimator == "one-step" else None

    def require_in_range(self, means: Matrix) -> None:
        for name, quantiser in self._rounded.items():
            _require_in_range(name, quantiser, means[:, self._blocks[name]])

    def estimate(self, blocks: Matrix, sizes: Integers, units: Integers | None) -> Estimate:
        means, rows = sizes @ blocks / sizes.sum(), int(sizes.sum())
        estimate = assess(*self._fitter.fit(means, rows), blocks, sizes, units)
        if self._own_estimate is None:
            return estimate
        return estimate.moved_to(self._fitter.one_step(means, self._own_estimate(means, rows)))


class Receiver:
    """Gathers the means of all blocks, and fits any range of them."""

    def __init__(
        self,
        nodes: Nodes,
        family: Family,
        design: Estimator,
        settings: Settings,
        selection: Selection,
        sizes: Integers,
    ) -> None:
        self._estimation = Estimation(family, design, settings, sizes)
        self._design, self._selection, self._sizes = design, selection, sizes
        if design.center is not None:
            reinstall(nodes, design.features, design.center, design.chosen.bases[design.center])
        self._quantisers = self._estimation.quantisers
        self._means = np.vstack(list(MeanStream(nodes, design.features, self._quantisers, selection, sizes)))
        self._estimation.require_in_range(self._means)

    def estimate(self, own: slice, units: Integers | None) -> Estimate:
        return self._estimation.estimate(self._means[own], self._sizes[own], units)

    def report(self, estimate: Estimate, batches: int) -> Report:
        sent = {
            name: dims for name, dims in self._design.features.dims.items() if name != self._design.center
        }
        return {
            "parameters": list(self._design.parameters),
            "theta": estimate.theta.tolist(),
            "standard_errors": estimate.standard_errors.tolist(),
            "covariance": estimate.covariance.tolist(),
            "intervals": (estimate.theta[:, None] + np.outer(estimate.half_widths, [-1, 1])).tolist(),
            "inflation": estimate.inflation.tolist(),
            "fit": {
                "statistic": estimate.misfit,
                "degrees_of_freedom": estimate.surplus,
                "p_value": estimate.p_value,
            },
            "decisions": batches,
            "bits_per_decision": bits_per_decision(sent, self._quantisers) * len(self._sizes) / batches,
        }

    def table(self, estimates: list[Estimate], starts: Integers, counts: Integers) -> pl.DataFrame:
        """A line for each batch and parameter."""
        names = self._design.parameters
        starts, counts = np.repeat(starts, len(names)), np.repeat(counts, len(names))
        theta = np.concatenate([own.theta for own in estimates])
        half_widths = np.concatenate([own.half_widths for own in estimates])
        return pl.DataFrame(
            {
                "id": self._selection.ids_at(starts),
                "parameter": names * len(estimates),
                "prediction": theta,
                "standard_error": np.concatenate([own.standard_errors for own in estimates]),
                "low": theta - half_widths,
                "high": theta + half_widths,
                "first_id": self._selection.ids_at(starts),
                "last_id": self._selection.ids_at(starts + counts - 1),
                "count": counts,
                "fit_p_value": pl.Series([own.p_value for own in estimates for _ in names], dtype=pl.Float64),
            }
        )


def _own_estimator(family: Family, design: Estimator) -> Callable[[Vector, int], Vector]:
    """The center's own maximum-likelihood estimate or, if it can have none, the pilot's."""
    fitter = None
    if design.center is not None:
        block, alone = design.features.blocks[design.center], design.chosen.of_node(design.center)
        with suppress(NotConvergedError):
            fitter = Fitter(partial(alone.local, family), design.theta, linear=family.linear)

    def estimate(means: Vector, rows: int) -> Vector:
        try:
            return design.theta if fitter is None else fitter.fit(means[block], rows)[0]
        except NotConvergedError as error:  # the center's best fit lies where its own information is singular
            return error.theta

    return estimate


def _require_same_model(family: Family, design: Estimator) -> None:
    roles = family.roles
    if (roles.parameters, roles.nodes, roles.center) != (
        design.parameters,
        tuple(design.chosen.bases),
        design.center,
    ):
        raise InputError(
            f"The design is for the parameters {listing(design.parameters)} and the nodes "
            f"{listing(design.chosen.bases)}; this model's parameters, nodes or center differ."
        )
    for name, basis in family.bases(design.theta).items():
        if not basis.reads_as(design.chosen.bases[name]):
            raise InputError(f"This model gives node {name!r} other symbols or variables than the design's.")


def _quantisers(family: Family, design: Estimator, settings: Settings, rows: float) -> dict[str, Quantiser]:
    """Around the means that the design expects. Half of each further bit widens the range."""
    bits = design.bits if settings.bits is None else dict.fromkeys(family.roles.senders, settings.bits)
    if not bits:
        return {}
    if min(bits.values()) < _FEWEST_BITS:
        raise InputError(
            f"Standard errors can allow for rounding only at {_FEWEST_BITS} bits or more; raise --bits."
        )
    columns, quantisers = design.chosen.local(family, design.theta).columns, {}
    for name, count in bits.items():
        own = columns.part(design.features.blocks[name])
        reach = 2 ** (1 + count / 2) * np.sqrt(np.diag(own.covariance) / rows)
        quantisers[name] = Quantiser(count, own.mean - reach, 2 * reach / (2**count - 1))
    return quantisers


def _counting(design: Estimator, settings: Settings, sizes: Integers) -> dict[str, Quantiser]:
    if settings.features != "types" or np.ptp(sizes):
        return {}
    return {
        k: Quantiser.counting(dims, int(sizes[0]))
        for k, dims in design.features.dims.items()
        if k != design.center
    }


def _require_in_range(name: str, quantiser: Quantiser, means: Matrix) -> None:
    codes = quantiser.encode(means)[:, quantiser.step > 0]
    if ((codes == 0) | (codes == 2**quantiser.bits - 1)).any():
        raise InputError(
            f"A mean of node {name!r} lies outside the range that {quantiser.bits} bits cover around the "
            "design's estimate; raise --bits, or design again on these rows."
        )
