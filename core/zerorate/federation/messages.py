"""Every request and reply. `zerorate.proto` has a message of the same name and fields for each."""

from dataclasses import dataclass

import polars as pl

from zerorate.arrays import Integers, Mask, Matrix
from zerorate.codebook import Coder
from zerorate.models.bases import Basis
from zerorate.quantise import Quantiser
from zerorate.tables.spans import Spans

DEFAULT_TABLE = "default"


@dataclass(frozen=True)
class Receipt:
    """Which rows a reply is about: their number, and a digest of their IDs in order."""

    count: int
    digest: bytes


@dataclass(frozen=True)
class Hello:
    pass


@dataclass(frozen=True)
class Introduction:
    name: str


@dataclass(frozen=True)
class Align:
    """Do you hold exactly the IDs with this digest?"""

    table: str
    digest: bytes


@dataclass(frozen=True)
class Aligned:
    matches: bool
    count: int
    fewest_rows: int = 0  # in a mean, by the node's policy


@dataclass(frozen=True)
class ListRows:
    """Which IDs do you hold? Asked only when the center has no list of rows of its own."""

    table: str


@dataclass(frozen=True)
class RowList:
    count: int
    ids: pl.Series | None
    numbers: Spans | None  # in place of IDs that are whole numbers; with neither, rows go by position


@dataclass(frozen=True)
class NameRows:
    """Which of these IDs do you hold?"""

    table: str
    ids: pl.Series


@dataclass(frozen=True)
class Held:
    held: Mask
    shape: str  # the pattern of the node's IDs, given only when it holds none of those named


@dataclass(frozen=True)
class Select:
    """Remember these rows of the list with digest `named`, in this order."""

    table: str
    named: bytes
    rows: Spans


@dataclass(frozen=True)
class Selected:
    receipt: Receipt


@dataclass(frozen=True)
class Propose:
    """Learn the labels of the selected rows, and return out-of-fold columns for `design_rows` of them."""

    selection: bytes
    classes: int  # 0 for numeric labels, which are the codes of `quantiser`
    labels: Integers  # if they are fewer than the selected rows, of a sample drawn from the seed
    quantiser: Quantiser | None
    folds: Integers | None  # None: deal the rows out by seed
    design_rows: int
    stretch: int  # they are sampled in stretches of this many neighbours
    learner: str
    bits: int
    most_bytes: int  # of the reply; 0 for no limit
    seed: int


@dataclass(frozen=True)
class Refine:
    """Learn what is still unexplained in a draft's design rows."""

    selection: bytes
    draft: bytes
    quantiser: Quantiser
    residuals: Integers
    bits: int
    most_bytes: int


@dataclass(frozen=True)
class Columns:
    receipt: Receipt
    draft: bytes  # names the fitted learners, which stay at the node
    quantiser: Quantiser | None  # None: the node has nothing to add
    codes: Integers | None
    unusable: tuple[str, ...]
    leaks: tuple[str, ...]


@dataclass(frozen=True)
class Install:
    """Keep `mixing` applied to a draft's columns, or to a built-in basis, as the feature of `design`."""

    design: bytes
    mixing: Matrix | None  # None: the contrasts of the first round. Its rows say how many rounds are kept
    draft: bytes = b""
    basis: Basis | None = None


@dataclass(frozen=True)
class Installed:
    pass


@dataclass(frozen=True)
class Average:
    """Send the mean feature of each batch. From row `start`, `repeats[i]` batches have `sizes[i]` rows."""

    design: bytes
    selection: bytes
    start: int
    sizes: tuple[int, ...]
    repeats: tuple[int, ...]
    quantiser: Coder | None


@dataclass(frozen=True)
class Means:
    receipt: Receipt
    values: Matrix | None  # one row for each batch; or, if a quantiser was given,
    codes: Integers | None
    unknown: int  # cells that held a category not seen in design


@dataclass(frozen=True)
class Survey:
    """How do the rows already in a growing table begin? Or, if `whole`, which are they, in any order?"""

    table: str
    whole: bool


@dataclass(frozen=True)
class Surveyed:
    count: int
    digests: bytes  # of the first 1, 2, 4 … IDs; or one, of all


@dataclass(frozen=True)
class Follow:
    """Send the mean of each block from `start` on. A block has `rows` rows, or a `window` of time."""

    design: bytes
    table: str
    rows: int
    window: float
    start: int
    sorted_rows: int  # so many rows at the beginning are taken in the order of their IDs
    quantiser: Coder | None


@dataclass(frozen=True)
class Allow:
    """The center has dealt with so many blocks, and has room for as many more."""

    blocks: int


@dataclass(frozen=True)
class Blocks:
    steps: tuple[int, ...]  # the first block's number, then each one's less the one before
    counts: tuple[int, ...]
    digests: bytes
    values: Matrix | None
    codes: Integers | None
    unknown: int
    late: int  # rows left out, since their window had closed


@dataclass(frozen=True)
class Fault:
    """No cell and no ID leaves a node in a fault: the details are in its log, under `reference`."""

    kind: str
    reference: str


Request = Hello | ListRows | Align | NameRows | Select | Propose | Refine | Install | Average
LiveRequest = Survey | Follow | Allow
Reply = (
    Introduction
    | RowList
    | Aligned
    | Held
    | Selected
    | Columns
    | Installed
    | Means
    | Surveyed
    | Blocks
    | Fault
)
