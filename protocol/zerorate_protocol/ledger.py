"""The one count of communication: encoded bytes by phase, node and direction."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

from zerorate.federation.messages import Average, Install, Propose, Refine, Request
from zerorate.report import Report

Phase = Literal["alignment", "design", "inference"]
Direction = Literal["up", "down"]  # up is from a node to the center


def phase_of(request: Request, *, designing: bool) -> Phase:
    """The phase of a request, and of its reply. The means of a pilot round count as design."""
    if isinstance(request, Average):
        return "design" if designing else "inference"
    return "design" if isinstance(request, Propose | Refine | Install) else "alignment"


@dataclass
class Ledger:
    entries: Counter[tuple[Phase, str, Direction]] = field(default_factory=Counter)
    rounds: int = 0

    def record(self, phase: Phase, node: str, direction: Direction, encoded: bytes) -> None:
        self.entries[phase, node, direction] += len(encoded)

    def total(self, phase: Phase) -> int:
        return sum(size for (own, _, _), size in self.entries.items() if own == phase)

    def add(self, report: Report) -> None:
        """Count in what another ledger reported."""
        self.rounds += report["rounds"]
        for phase, totals in report["bytes"].items():
            for node, sizes in totals["nodes"].items():
                self.entries.update({(phase, node, direction): size for direction, size in sizes.items()})

    def report(self) -> Report:
        return {"bytes": {phase: self._phase(phase) for phase in get_args(Phase)}, "rounds": self.rounds}

    def _phase(self, phase: Phase) -> Report:
        names = sorted({node for own, node, _ in self.entries if own == phase})
        nodes = {name: {way: self.entries[phase, name, way] for way in get_args(Direction)} for name in names}
        return {way: sum(sizes[way] for sizes in nodes.values()) for way in get_args(Direction)} | {
            "nodes": nodes
        }
