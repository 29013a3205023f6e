"""The inference phase of estimation: one estimate for each batch."""

from itertools import pairwise

import numpy as np

from zerorate.arrays import chunks
from zerorate.errors import InputError, listing
from zerorate.estimation.dependence import BLOCKS, FEWEST_BLOCKS, block_starts
from zerorate.estimation.design import Estimator
from zerorate.estimation.family import Family
from zerorate.estimation.fitting import NotConvergedError
from zerorate.estimation.receiver import Receiver
from zerorate.estimation.uncertainty import Estimate
from zerorate.federation.alignment import align
from zerorate.federation.nodes import Nodes
from zerorate.federation.split import inference_rows
from zerorate.linalg import one_thread
from zerorate.progress import announce
from zerorate.report import Inference
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans
from zerorate.testing.batches import Batches

_SURPRISING = 0.01
_NOTABLE_INFLATION = 1.3


@one_thread()
def estimate_rows(
    nodes: Nodes,
    family: Family,
    design: Estimator,
    roster: Roster,
    settings: Settings,
) -> Inference:
    """One estimate from all the rows or, with `rows`, one for each batch and the report from them all.

    Real rows may be correlated, so nodes send the means of a fixed number of blocks in time order.
    """
    alignment = align(nodes, roster.ids)
    rows = inference_rows(roster, alignment.common.positions(), None)
    rows = rows[roster.time_order(rows)]
    key = roster.run if roster.group is None else roster.group
    units, batch = None if key is None else key[rows], min(settings.rows or len(rows), len(rows))
    parts, blocks = list(chunks(len(rows), batch)), min(settings.blocks or BLOCKS, batch)
    if settings.blocks is None and blocks < FEWEST_BLOCKS:
        raise InputError(f"Standard errors need {FEWEST_BLOCKS} rows or more, and there are {batch}.")
    if len(parts) > 1 and len(rows) - parts[-1].start < batch / 2:  # too few for an estimate of their own
        parts[-2:] = [slice(parts[-2].start, len(rows))]
    edges = [
        part.start
        + block_starts(
            part.stop - part.start, blocks, None if units is None else units[part], alignment.fewest_rows
        )
        for part in parts
    ]
    if settings.blocks is None and alignment.fewest_rows and min(map(len, edges)) < FEWEST_BLOCKS:
        raise InputError(
            f"Standard errors need {FEWEST_BLOCKS} blocks, and a node's policy allows none of fewer than "
            f"{alignment.fewest_rows:,} rows; use more rows, or --blocks 1 if they are independent."
        )
    starts = np.concatenate(edges)
    sizes = np.diff(starts, append=len(rows))
    receiver = Receiver(nodes, family, design, settings, alignment.select(nodes, Spans.of(rows)), sizes)

    def estimate(own: slice) -> Estimate:
        return receiver.estimate(own, None if units is None else units[starts[own]])

    firsts = np.cumsum([0, *map(len, edges)])
    estimates = [estimate(slice(first, stop)) for first, stop in pairwise(firsts)]
    overall = estimates[0] if len(parts) == 1 else estimate(slice(None))
    report = receiver.report(overall, len(parts)) | {"alignment": alignment.report(), "rows": len(rows)}
    report["notes"] = _notes(overall, design.parameters)
    begins, counts = np.array([(part.start, part.stop - part.start) for part in parts]).T
    return Inference(report, receiver.table(estimates, begins, counts))


@one_thread()
def estimate_trials(
    nodes: Nodes,
    family: Family,
    design: Estimator,
    total: int,
    settings: Settings,
) -> Inference:
    """Batches of numbered rows that are known to be independent, so each needs one mean from each node."""
    alignment = align(nodes, Ids(total))
    batches = Batches.cut(np.array([total]), settings.rows or total)
    receiver = Receiver(
        nodes, family, design, settings, alignment.select(nodes, alignment.common), batches.sizes
    )
    announce("Fitting each batch")
    fitted, failure = {}, None
    for index in range(len(batches.sizes)):
        try:
            fitted[index] = receiver.estimate(slice(index, index + 1), None)
        except NotConvergedError as error:
            failure = error
    if failure is not None and not fitted:
        raise failure
    estimates, kept, failed = list(fitted.values()), list(fitted), len(batches.sizes) - len(fitted)
    report = receiver.report(estimates[0], len(batches.sizes)) | {
        "rows": int(batches.sizes[0]),
        "failed": failed,
    }
    report["notes"] = (
        [f"{failed:,} fits did not converge, and are left out of every figure."] if failed else []
    )
    return Inference(report, receiver.table(estimates, batches.starts[kept], batches.sizes[kept]))


def _notes(estimate: Estimate, parameters: tuple[str, ...]) -> list[str]:
    notes = []
    if estimate.p_value is None:
        notes.append("No mean is left over after the fit, so the model could not be checked.")
    elif estimate.p_value < _SURPRISING:
        notes.append(
            f"The model does not fit these rows (p = {estimate.p_value:.1g}), "
            "so the estimate may not mean what you expect."
        )
    if inflated := [
        name for name, ratio in zip(parameters, estimate.inflation, strict=True) if ratio > _NOTABLE_INFLATION
    ]:
        notes.append(
            f"The rows are correlated, or vary more than the model says, "
            f"so the standard errors of {listing(inflated)} "
            f"are up to {estimate.inflation.max():.1f} times the model's own."
        )
    return notes
