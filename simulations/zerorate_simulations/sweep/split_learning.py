"""The split-learning baseline: tuned on validation rows, and charged for the winning run alone."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from zerorate.arrays import Integers, chunks
from zerorate.federation.folds import GAP
from zerorate_simulations.sweep.bench import Bench, size_of
from zerorate_simulations.sweep.grid import crossed
from zerorate_simulations.sweep.points import Pieces, Point

WIDTHS, RATES, PRECISIONS = (2, 8, 32), (0.002, 0.01), (32, 8, 4)

_LOOKS = tuple(int(steps) for steps in np.unique(np.round(4 * 1.25 ** np.arange(37))))  # to 12,326 steps
_PATIENCE = 5  # looks without a gain, which is three times the steps
_LEAST_GAIN = 5e-4
_FEWEST_STEPS, _MOST_STEPS_FOR_A_ROW = 200, 2  # the most is over 100 epochs
_RANGE_BYTES = 8  # with each quantised batch


def split_learning(bench: Bench) -> Pieces:
    for options in crossed(bits=PRECISIONS, dims=WIDTHS):
        yield options | {"rows": bench.batch_sizes}, partial(_points, bench, options["dims"], options["bits"])


def _points(bench: Bench, width: int, bits: int) -> Iterator[Point]:
    """The winning rate and length are run again on all training rows, with a point at each look."""
    from zerorate.torch_extra import reproducible

    sign = 1 if bench.learning.classes else -1
    with reproducible(bench.seed):
        tuned = {rate: _validated(_Run(bench, width, bits, rate), sign) for rate in RATES}
        rate = max(RATES, key=lambda rate: (sign * tuned[rate][-1], -len(tuned[rate])))
        run, points = _Run(bench, width, bits, rate), []
        for steps, stated in zip(
            run.looks(np.arange(len(bench.folds)), counted=True), tuned[rate], strict=False
        ):
            scores = run.network.predict(run.test)
            points = [
                Point(
                    bench.at_size(size) | {"dims": width, "bits": bits, "steps": steps},
                    bench.score_rows(scores, size),
                    run.spent,
                    len(bench.views) * width * bits * size,
                    run.last_bytes() / len(scores) * size,
                    stated=bench.stated(stated),
                    design_seconds=run.seconds,
                    design_rounds=steps,
                    chosen=f"learning rate {rate}",
                )
                for size in bench.batch_sizes
            ]
            yield from points
            if steps == _LOOKS[len(tuned[rate]) - 1]:
                break
    for steps in _LOOKS[len(tuned[rate]) :]:  # another seed may train for longer
        yield from (replace(point, settings=point.settings | {"steps": steps}) for point in points)


def _validated(run: "_Run", sign: int) -> list[float]:
    """The score on one fold of the training rows at each look, up to the best."""
    folds, scores, best = run.bench.folds, list[float](), 0
    checked = np.flatnonzero(folds == folds.max())
    for steps in run.looks(np.flatnonzero((folds != folds.max()) & (folds != GAP)), counted=False):
        scores.append(run.bench.held_out(run.network.predict(run.inputs[:, checked]), checked))
        if sign * (scores[-1] - scores[best]) > _LEAST_GAIN * scores[best]:
            best = len(scores) - 1
        if steps >= _FEWEST_STEPS and (
            len(scores) - best > _PATIENCE or steps > _MOST_STEPS_FOR_A_ROW * len(folds)
        ):
            break
    return scores[: best + 1]


class _Run:
    def __init__(self, bench: Bench, width: int, bits: int, rate: float) -> None:
        from zerorate_simulations.sweep.split_network import SplitNetwork, stacked

        self.bench, self.spent, self.seconds = bench, 0, 0.0
        self.inputs, self.test = (stacked(part) for part in zip(*bench.views.values(), strict=True))
        columns = [own.shape[1] for own, _ in bench.views.values()]
        self.network = SplitNetwork(columns, width, max(len(bench.learning.classes), 1), bits, rate)

    def last_bytes(self) -> int:
        sent = [own for way in self.network.sent for own in way]
        return sum(size_of(own) + _RANGE_BYTES * (own.dtype.kind != "f") for own in sent)

    def looks(self, training: Integers, *, counted: bool) -> Iterator[int]:
        """Train, pausing at each look. Batches follow a shared seed, so their order costs nothing."""
        from zerorate_simulations.sweep.split_network import BATCH

        generator = np.random.default_rng(self.bench.seed)
        epochs = (generator.permutation(training) for _ in count())
        batches = (rows[chunk] for rows in epochs for chunk in chunks(len(rows), BATCH))
        for steps, rows in zip(range(1, _LOOKS[-1] + 1), batches, strict=False):
            started = time.process_time()
            self.network.step(self.inputs[:, rows], self.bench.targets.where(rows))
            self.seconds += time.process_time() - started
            self.spent += self.last_bytes() if counted else 0
            if steps in _LOOKS:
                yield steps
