"""Later design rounds, at the center: nodes learn what is still unexplained, while that helps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.federation.alignment import Selection
from zerorate.federation.costs import Allowance
from zerorate.federation.messages import Columns, Propose, Receipt, Refine
from zerorate.federation.nodes import Nodes, ask, require
from zerorate.learners.blend import CrossFitted, cross_fit_blend
from zerorate.learners.targets import Targets, in_evidence_units
from zerorate.progress import announce
from zerorate.quantise import Quantiser

MOST_ROUNDS = 6

_LEAST_GAIN = 0.01  # as a share of the held-out loss


def reply_bound(bits_in_a_column: int, width: int) -> int:
    """At least the size of a `Columns` reply with no names in it."""
    return 140 + 8 * width + math.ceil(bits_in_a_column * width / 8)


@dataclass(frozen=True)
class Exchange:
    """One design round: it asks, checks the replies, and keeps the account."""

    nodes: Nodes
    selection: Selection
    shape: tuple[int, int]
    bits: int
    allowance: Allowance

    def gather(
        self, requests: Mapping[str, Propose | Refine]
    ) -> tuple[dict[str, Columns], dict[str, Matrix]]:
        """The replies, and the columns of those that have any."""
        replies, columns = ask(self.nodes, requests, Columns), {}
        self.allowance.spend(replies.values())
        for name, reply in replies.items():
            require(
                name,
                reply.receipt == Receipt(len(self.selection), self.selection.digest),
                "columns for other rows",
            )
            quantiser, codes = reply.quantiser, reply.codes
            if quantiser is None or codes is None:
                require(name, isinstance(requests[name], Refine), "no columns")
                continue
            fits = codes.shape == self.shape and quantiser.low.shape == quantiser.step.shape == self.shape[1:]
            require(name, fits, "columns of the wrong shape")
            require(name, np.isfinite([quantiser.low, quantiser.step]).all(), "columns that are not finite")
            columns[name] = quantiser.decode(codes)
        return replies, columns


@dataclass(frozen=True)
class Refined:
    columns: dict[str, Matrix]
    lifts: dict[str, Matrix]
    drafts: dict[str, bytes]
    rounds: int  # whose columns were kept


def refine_columns(
    exchange: Exchange,
    first: Mapping[str, Matrix],
    drafts: Mapping[str, bytes],
    targets: Targets,
    weights: Vector,
    folds: Integers,
    most_rounds: int | None,
) -> Refined:
    """A node that only sees the noise of another says nothing of the labels, but explains the residuals."""
    members, drafts, rounds = list(first.items()), dict(drafts), 1
    most_rounds = (most_rounds or MOST_ROUNDS) if len(first) > 1 else 1

    def blended(members: list[tuple[str, Matrix]]) -> tuple[CrossFitted, Vector, Matrix]:
        found = cross_fit_blend([own for _, own in members], targets, folds, signed=True, weights=weights)
        return found, *targets.losses(found.scores)

    if most_rounds > 1:
        found, losses, residuals = blended(members)
    while rounds < most_rounds and (requests := _requests(exchange, drafts, residuals, rounds)):
        announce(f"Round {rounds + 1}: nodes are learning what is still unexplained")
        replies, added = exchange.gather(requests)
        drafts = {name: reply.draft for name, reply in replies.items()}
        if not added:
            break
        extended = [*members, *added.items()]
        candidate, lower, remaining = blended(extended)
        if not _gained(losses, lower, weights, folds):
            break
        members, found, losses, residuals = extended, candidate, lower, remaining
        rounds += 1
    if rounds == 1:
        return Refined(dict(first), dict.fromkeys(first, np.eye(exchange.shape[1])), drafts, 1)
    own = {name: [index for index, (owner, _) in enumerate(members) if owner == name] for name in first}
    shares = in_evidence_units(found.blend.shares, targets)
    lifts = {name: np.vstack([np.diag(shares[index]) for index in indices]) for name, indices in own.items()}
    combined = {
        name: in_evidence_units(found.terms[indices].sum(axis=0), targets) for name, indices in own.items()
    }
    return Refined(combined, lifts, drafts, rounds)


def _requests(
    exchange: Exchange, drafts: Mapping[str, bytes], residuals: Matrix, rounds: int
) -> dict[str, Refine]:
    """None, if the budget does not cover the round and the larger mixing matrices that follow from it."""
    (rows, width), allowance = exchange.shape, exchange.allowance
    quantiser = Quantiser.stepping(residuals, max(float(np.sqrt(np.mean(residuals**2))), 1e-9))
    request = Refine(
        exchange.selection.digest, bytes(8), quantiser, quantiser.encode(residuals), exchange.bits, 2**34
    )
    cost = allowance.cost([request]) + 4 * width * max(width - 1, 1) * (2 if rounds == 1 else 1) + 24
    each = allowance.left / len(drafts) - cost
    if each < reply_bound(rows, width):
        return {}
    allowance.left -= cost * len(drafts)
    most_bytes = 0 if each == math.inf else int(each)
    return {name: replace(request, draft=draft, most_bytes=most_bytes) for name, draft in drafts.items()}


def _gained(before: Vector, after: Vector, weights: Vector, folds: Integers) -> bool:
    """Whether the held-out loss fell by enough, and in the folds alike."""
    gains = np.bincount(folds, weights * (before - after))[np.unique(folds)]
    return bool(
        gains.sum() > max(1.5 * gains.std(ddof=1) * math.sqrt(len(gains)), _LEAST_GAIN * (weights @ before))
    )
