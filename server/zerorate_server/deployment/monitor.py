"""Live decisions through a running center, as an iterator."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from zerorate.errors import InputError, NodeError, NodeFaultError, ZerorateError, listing, suggestion
from zerorate.estimation.catalogue import build_family
from zerorate.estimation.design import Estimator
from zerorate.federation import messages as m
from zerorate.federation.features import reinstall
from zerorate.federation.memory import MemoryNodes
from zerorate.federation.nodes import expect, require
from zerorate.live import deciding
from zerorate.live.feed import REPEATED, Feed
from zerorate.live.matching import Matched, Matcher
from zerorate.report import Report
from zerorate.studies.loading import make_settings
from zerorate.studies.schema import Study
from zerorate.studies.settings import Settings
from zerorate.testing.design import Tester
from zerorate_server.deployment.console import Call
from zerorate_server.deployment.links import Links
from zerorate_server.deployment.runs import explained, open_console, own_source, study_of
from zerorate_server.store import StoredDesign, load_design

LOGGER = logging.getLogger("zerorate.monitor")

_BLOCKS_AHEAD = 2048  # that a node may send before the center has dealt with them
_SECONDS_BEFORE_TELLING = 3
_MOST_PROBLEMS_IN_A_ROW = 8  # of blocks cut by count, which cannot fall back into step
_EARLIEST = -(2**62)


def monitor(
    run: Path | str,
    via: Path | str,
    *,
    table: str | None = None,
    window: float | None = None,
    start: int | None = None,
    blocks: int | None = None,
    study: Study | None = None,
    **settings: Any,
) -> Iterator[Report]:
    """A line for each block, for ever or for so many `blocks`. The settings are the command's flags."""
    stored, given = load_design(Path(run)), make_settings(**settings)
    given.require_fit_for(stored.design.task)
    if window is not None and not 0 < window < math.inf:
        raise InputError(f"--window must be more than 0, not {window:g}.")
    if (blocks is not None and blocks < 1) or (window is None and (start or 0) < 0):
        raise InputError("--blocks must be 1 or more, and --start 0 or more.")
    decider, own = _prepared(stored, given.over(stored.settings), study or study_of(stored, table))
    if window is not None and stored.design.task in ("classify", "regress"):
        raise InputError(f"The task {stored.design.task} decides on single rows, so it takes no --window.")
    with closing(open_console(Path(via), given.timeout)) as console:
        nodes = console.call(Call(kind="look")).nodes
    known = [node.name for node in nodes]
    for name in sorted(decider.features.dims.keys() - {*known, *own}):
        raise InputError(f"The center has no node {name!r}; {suggestion(name, known)}")
    rows, start = (0, _EARLIEST if start is None else start) if window else (decider.rows, start or 0)
    follow = m.Follow(
        bytes.fromhex(decider.features.id), table or m.DEFAULT_TABLE, rows, window or 0, start, 0, None
    )
    return _Monitor(
        Links(Path(via), nodes, decider.features.dims, own),
        decider,
        follow,
        given.timeout,
        blocks or math.inf,
    ).lines()


def _prepared(
    stored: StoredDesign, settings: Settings, study: Study
) -> tuple[deciding.Decider, dict[str, Feed]]:
    design = stored.design
    if isinstance(design, Tester):
        return deciding.for_test(design, settings), {}
    if not isinstance(design, Estimator):
        return deciding.for_rows(design, settings), {}
    decider, source = (
        deciding.for_estimate(design, build_family(study, settings.seed), settings),
        own_source(study),
    )
    if design.center is None or source is None:
        return decider, {}
    own, name = MemoryNodes([design.center]), design.center
    reinstall(own, design.features, name, design.chosen.bases[name])
    return decider, {name: Feed(lambda: own.node(name), lambda _: source)}


class _Monitor:
    """All that must outlive a node or the center is here: what each has sent, and the rule's state."""

    def __init__(
        self, links: Links, decider: deciding.Decider, follow: m.Follow, timeout: float, blocks: float
    ) -> None:
        self._links, self._decider, self._follow, self._timeout, self._left = (
            links,
            decider,
            follow,
            timeout,
            blocks,
        )
        self._matcher = Matcher(
            decider.features.dims, decider.quantisers, follow.start, gaps=bool(follow.window)
        )
        self._allowed = dict.fromkeys(decider.features.dims, 0)  # blocks that may still come from each node
        self._counts: dict[str, Counter[str]] = {"late": Counter(), "unknown": Counter()}
        self._since, self._told, self._problems = time.monotonic(), "", 0

    def lines(self) -> Iterator[Report]:
        with closing(self._links):
            try:
                if not self._follow.window:
                    self._follow = replace(self._follow, sorted_rows=self._rows_to_sort())
                for name in self._allowed:
                    self._resume(name)
                while self._left:
                    yield from self._step()
            except NodeFaultError as fault:
                raise explained(fault, self._links.nodes, self._follow.table) from None

    def _rows_to_sort(self) -> int:
        """Files that hold the same rows, each in its own order, are read in the order of their IDs."""
        heads = [reply.digests for reply in self._survey(whole=False).values()]
        if all(max(heads, key=len).startswith(own) for own in heads):
            return 0
        whole = set(self._survey(whole=True).values())
        return only.count if len(whole) == 1 and (only := whole.pop()).digests != REPEATED else 0

    def _survey(self, *, whole: bool) -> dict[str, m.Surveyed]:
        replies, unasked = dict[str, m.Surveyed](), set(self._allowed)
        while waited := [name for name in self._allowed if name not in replies]:
            for name in {*self._links.arrivals(), *unasked} & set(waited):
                self._links.send(name, m.Survey(self._follow.table, whole))
            unasked.clear()
            replies |= {name: expect(name, reply, m.Surveyed) for name, reply in self._links.receive()}
            self._wait_for(waited)
        return replies

    def _resume(self, name: str) -> None:
        """From the block after the last that came, so that none is lost and none comes twice."""
        request = replace(
            self._follow, start=self._matcher.wanted[name], quantiser=self._decider.quantisers.get(name)
        )
        self._links.send(name, request)
        self._allowed[name] = 0

    def _step(self) -> Iterator[Report]:
        for name in self._links.arrivals():
            self._resume(name)
        for name, held in self._matcher.held.items():
            ahead = int(min(_BLOCKS_AHEAD, self._left))
            if (room := ahead - len(held) - self._allowed[name]) >= ahead / 2:
                self._links.send(name, m.Allow(room))
                self._allowed[name] += room
        for name, reply in self._links.receive():
            blocks = expect(name, reply, m.Blocks)
            self._allowed[name] -= len(blocks.steps)
            require(name, self._allowed[name] >= 0, "more blocks than it was allowed")
            self._matcher.add(name, blocks)
            self._counts["late"] += {name: blocks.late}
            self._counts["unknown"] += {name: blocks.unknown}
        if ready := list(islice(self._matcher.ready(), int(min(_BLOCKS_AHEAD, self._left)))):
            yield from self._decided(ready)
            self._wait_for([])
        else:
            begun = any(self._matcher.held.values())
            self._wait_for(
                [
                    name
                    for name, held in self._matcher.held.items()
                    if not held and (begun or name in self._links.away)
                ]
            )

    def _decided(self, ready: list[Matched]) -> Iterator[Report]:
        wire_bytes = self._links.wire_bytes(fresh=len(ready) == self._left)
        for good, group in groupby(ready, key=lambda block: block.means is not None):
            blocks = list(group)
            if good:
                means, sizes = (
                    np.array([block.means for block in blocks]),
                    np.array([block.rows for block in blocks]),
                )
                lines = self._decider.decide(means, sizes)
            else:
                lines = ({"decision": None, "statistic": None, "problem": block.problem} for block in blocks)
            for block, line in zip(blocks, lines, strict=True):
                line = {"block": block.index} | line | {"rows": block.rows, "wire_bytes": wire_bytes}
                if self._follow.window:
                    line["time"] = block.index * self._follow.window
                for key, counts in self._counts.items():
                    if counts:
                        line[key], self._counts[key] = dict(counts), Counter()
                self._left -= 1
                yield line
                self._problems = 0 if good else self._problems + 1
                if self._problems >= _MOST_PROBLEMS_IN_A_ROW and not self._follow.window:
                    raise InputError(
                        f"The nodes' rows are out of step: in block {block.index}, {block.problem}. "
                        "Give all nodes the same rows in one order, or cut blocks by time with --window."
                    )

    def _wait_for(self, names: list[str]) -> None:
        """Quiet streams are waited for without end. A node that is away or behind the others is not."""
        if not names:
            if self._told:
                LOGGER.info("All nodes are back")
            self._since, self._told = time.monotonic(), ""
            return
        away, waited = [name for name in names if name in self._links.away], time.monotonic() - self._since
        if self._links.center_away:
            trouble = "The center is not running"
        else:
            trouble = (
                f"Node {listing(away)} has no live stream"
                if away
                else f"Node {listing(names)} is behind the others"
            )
        if waited > self._timeout:
            kind = ZerorateError if self._links.center_away else NodeError
            raise kind(
                f"{trouble}, after {self._timeout:g} s; check it and the live port, or raise --timeout."
            )
        if waited > _SECONDS_BEFORE_TELLING and trouble != self._told:
            LOGGER.warning("%s; waiting", trouble)
            self._told = trouble
