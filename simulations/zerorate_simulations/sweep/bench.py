"""A study's rows for one seed, as every method meets them: the same split, folds, batches and scoring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.errors import InputError
from zerorate.federation.alignment import align
from zerorate.federation.folds import GAP, make_folds
from zerorate.federation.messages import Means, Receipt
from zerorate.federation.split import Learning, inference_rows
from zerorate.learners.encoding import Encoder
from zerorate.learners.registry import register_from_files
from zerorate.learners.targets import Targets
from zerorate.quantise import Quantiser
from zerorate.studies.schema import Study, SweepSection
from zerorate.tables.roster import NO_LABEL, Roster, read_roster
from zerorate.tables.streamed import read_table
from zerorate.testing.batches import Batches, common_label, streams_of
from zerorate.testing.intervals import rate_and_interval
from zerorate_protocol.codec import encode
from zerorate_simulations.sweep.counted import CountedNodes

DEFAULT_ROWS = (16, 1, 4, 64)  # of a test from data; the first is that of the report

RAW_BITS = 32  # of a number that is shipped as it is


def size_of(values: Matrix) -> int:
    """The encoded bytes of one message of codes, or of floats in single precision."""
    receipt = Receipt(len(values), bytes(8))
    floats = values.dtype.kind == "f"
    return len(
        encode(
            Means(receipt, values.astype(np.float32), None, 0) if floats else Means(receipt, None, values, 0)
        )
    )


def sent(values: Matrix, like: Matrix, bits: int) -> tuple[Matrix, int]:
    """What arrives, and its bytes, by a quantiser that is fitted to `like`."""
    quantiser = Quantiser.fit(like, bits)
    codes = quantiser.encode(values)
    return quantiser.decode(codes), size_of(codes)


@dataclass(frozen=True)
class Decisions:
    """The test rows, one by one or in batches, and how decisions on them are scored."""

    task: str
    batches: Batches
    truth: Vector  # of each batch; negative if a batch of a test is not scored
    scaling: tuple[float, float]

    @property
    def count(self) -> int:
        return len(self.truth)

    def means(self, values: Matrix) -> Matrix:
        return np.add.reduceat(values, self.batches.starts) / self.batches.sizes[:, None]

    def score(self, scores: Matrix) -> float:
        """From a score for each class, or a standardised prediction."""
        if self.task == "regress":
            return float(
                np.sqrt(np.nanmean((scores[:, 0] * self.scaling[1] + self.scaling[0] - self.truth) ** 2))
            )
        scored = self.truth >= 0
        wrong = (scores.argmax(axis=1) != self.truth)[scored].astype(np.float64)
        return (
            1 - float(wrong.mean())
            if self.task == "classify"
            else rate_and_interval(wrong, self.truth[scored], None)[0]
        )


class Bench:
    def __init__(self, study: Study, grid: SweepSection, seed: int) -> None:
        self.study, self.grid, self.seed = study, grid, seed

    @cached_property
    def roster(self) -> Roster:
        if self.study.labels is None:
            raise InputError("A sweep scores its points, so the study needs labels or a model.")
        return read_roster(self.study.labels, self.study.task == "regress")

    @cached_property
    def nodes(self) -> CountedNodes:
        register_from_files(self.study.learners, self.study.folder)
        nodes = CountedNodes(self.study.node_names)
        nodes.tables = {name: read_table(self.study.nodes[name].source()) for name in nodes.names}
        return nodes

    @cached_property
    def _common(self) -> Integers:
        return align(self.nodes, self.roster.ids).common.positions()

    @cached_property
    def learning(self) -> Learning:
        null = self.study.labels and self.study.task == "test" and self.study.labels.null
        return Learning.of(
            self.roster.with_classes((null,)) if null else self.roster, self._common, self.seed
        )

    @cached_property
    def targets(self) -> Targets:
        roster, rows, (mean, deviation) = self.learning.roster, self.learning.rows, self.learning.scaling
        if self.learning.classes:
            return Targets.of_classes(roster.labels_of(rows), len(self.learning.classes))
        return Targets((roster.truth(rows)[:, None] - mean) / deviation)

    @cached_property
    def folds(self) -> Integers:
        return make_folds(self.learning.roster, self.learning.rows, self.seed).of_row

    @cached_property
    def log_priors(self) -> Vector:
        assert self.targets.labels is not None
        return np.log(np.bincount(self.targets.labels) / len(self.targets.labels))

    @cached_property
    def _test_streams(self) -> tuple[Integers, Integers]:
        roster = self.learning.roster
        rows = inference_rows(roster, self._common, self.learning.used)
        if (roster.labels_of(rows) == NO_LABEL).all():
            raise InputError("No test row has a label, so a sweep has nothing to score.")
        if self.study.task == "test":
            return streams_of(roster, rows, self.seed, drawn=not roster.ordered)
        return rows, np.array([len(rows)])

    @property
    def batch_sizes(self) -> tuple[int, ...]:
        return (self.grid.rows or DEFAULT_ROWS) if self.study.task == "test" else (1,)

    def decisions(self, size: int) -> Decisions:
        (rows, lengths), roster = self._test_streams, self.learning.roster
        batches, truth = Batches.cut(lengths, size), roster.truth(rows)
        if self.study.task == "test":
            truth = common_label(truth, batches.starts, batches.starts + batches.sizes - 1)
            truth = np.where((batches.sizes == size) & (truth < len(self.learning.classes)), truth, NO_LABEL)
            if (truth < 0).all():
                raise InputError(f"No batch of {size:,} test rows has one label.")
        return Decisions(self.study.task, batches, truth, self.learning.scaling)

    def at_size(self, size: int) -> dict[str, int]:
        return {"rows": size} if self.study.task == "test" else {}

    def positions(self, node: str) -> tuple[Integers, Integers]:
        """The training rows and the test rows, in the node's own table."""
        ids, own = self.roster.ids, self.nodes.tables[node].ids
        return own.find(ids.at(self.learning.rows)), own.find(ids.at(self._test_streams[0]))

    @cached_property
    def views(self) -> dict[str, tuple[Matrix, Matrix]]:
        """Each node's training and test rows, standardised as our own learners get them."""
        views = {}
        for name, table in self.nodes.tables.items():
            training, test = self.positions(name)
            encoder = Encoder.fit(table, training)
            if encoder.columns:
                views[name] = encoder.encode(table, training)[0], encoder.encode(table, test)[0]
        return views

    def held_out(self, scores: Matrix, rows: Integers | None = None) -> float:
        """Accuracy or RMSE of out-of-fold scores on single training rows, by default all outside the gaps."""
        if rows is None:
            rows, scores = np.flatnonzero(self.folds != GAP), scores[self.folds != GAP]
        truth = self.learning.roster.truth(self.learning.rows[rows])
        task = "classify" if self.learning.classes else "regress"
        return Decisions(task, Batches.cut(np.array([len(rows)]), 1), truth, self.learning.scaling).score(
            scores
        )

    def stated(self, held_out: float) -> float | None:
        """A figure for single rows says nothing of a test's batches."""
        return None if self.study.task == "test" else held_out

    def score_rows(self, scores: Matrix, size: int) -> float:
        """From the center's log-probabilities, or predictions, for each test row. A test has no priors."""
        decisions = self.decisions(size)
        return decisions.score(
            decisions.means(scores - self.log_priors if self.study.task == "test" else scores)
        )
