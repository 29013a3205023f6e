from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Envelope(_message.Message):
    __slots__ = ("version", "fault", "hello", "introduction", "align", "aligned", "name_rows", "held", "select", "selected", "list_rows", "row_list", "average", "means", "propose", "columns", "install", "installed", "refine", "survey", "surveyed", "follow", "allow", "blocks")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    INTRODUCTION_FIELD_NUMBER: _ClassVar[int]
    ALIGN_FIELD_NUMBER: _ClassVar[int]
    ALIGNED_FIELD_NUMBER: _ClassVar[int]
    NAME_ROWS_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    SELECT_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    LIST_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROW_LIST_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_FIELD_NUMBER: _ClassVar[int]
    MEANS_FIELD_NUMBER: _ClassVar[int]
    PROPOSE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    INSTALL_FIELD_NUMBER: _ClassVar[int]
    INSTALLED_FIELD_NUMBER: _ClassVar[int]
    REFINE_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    SURVEYED_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    version: int
    fault: Fault
    hello: Hello
    introduction: Introduction
    align: Align
    aligned: Aligned
    name_rows: NameRows
    held: Held
    select: Select
    selected: Selected
    list_rows: ListRows
    row_list: RowList
    average: Average
    means: Means
    propose: Propose
    columns: Columns
    install: Install
    installed: Installed
    refine: Refine
    survey: Survey
    surveyed: Surveyed
    follow: Follow
    allow: Allow
    blocks: Blocks
    def __init__(self, version: _Optional[int] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., introduction: _Optional[_Union[Introduction, _Mapping]] = ..., align: _Optional[_Union[Align, _Mapping]] = ..., aligned: _Optional[_Union[Aligned, _Mapping]] = ..., name_rows: _Optional[_Union[NameRows, _Mapping]] = ..., held: _Optional[_Union[Held, _Mapping]] = ..., select: _Optional[_Union[Select, _Mapping]] = ..., selected: _Optional[_Union[Selected, _Mapping]] = ..., list_rows: _Optional[_Union[ListRows, _Mapping]] = ..., row_list: _Optional[_Union[RowList, _Mapping]] = ..., average: _Optional[_Union[Average, _Mapping]] = ..., means: _Optional[_Union[Means, _Mapping]] = ..., propose: _Optional[_Union[Propose, _Mapping]] = ..., columns: _Optional[_Union[Columns, _Mapping]] = ..., install: _Optional[_Union[Install, _Mapping]] = ..., installed: _Optional[_Union[Installed, _Mapping]] = ..., refine: _Optional[_Union[Refine, _Mapping]] = ..., survey: _Optional[_Union[Survey, _Mapping]] = ..., surveyed: _Optional[_Union[Surveyed, _Mapping]] = ..., follow: _Optional[_Union[Follow, _Mapping]] = ..., allow: _Optional[_Union[Allow, _Mapping]] = ..., blocks: _Optional[_Union[Blocks, _Mapping]] = ...) -> None: ...

class Integers(_message.Message):
    __slots__ = ("shape", "offset", "bits", "packed", "deflated")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    BITS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    DEFLATED_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    offset: int
    bits: int
    packed: bytes
    deflated: bytes
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., offset: _Optional[int] = ..., bits: _Optional[int] = ..., packed: _Optional[bytes] = ..., deflated: _Optional[bytes] = ...) -> None: ...

class Floats(_message.Message):
    __slots__ = ("shape", "singles", "doubles")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SINGLES_FIELD_NUMBER: _ClassVar[int]
    DOUBLES_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    singles: bytes
    doubles: bytes
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., singles: _Optional[bytes] = ..., doubles: _Optional[bytes] = ...) -> None: ...

class Texts(_message.Message):
    __slots__ = ("deflated",)
    DEFLATED_FIELD_NUMBER: _ClassVar[int]
    deflated: bytes
    def __init__(self, deflated: _Optional[bytes] = ...) -> None: ...

class Spans(_message.Message):
    __slots__ = ("gaps", "lengths")
    GAPS_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    gaps: Integers
    lengths: Integers
    def __init__(self, gaps: _Optional[_Union[Integers, _Mapping]] = ..., lengths: _Optional[_Union[Integers, _Mapping]] = ...) -> None: ...

class Quantiser(_message.Message):
    __slots__ = ("bits", "low", "step")
    BITS_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    bits: int
    low: Floats
    step: Floats
    def __init__(self, bits: _Optional[int] = ..., low: _Optional[_Union[Floats, _Mapping]] = ..., step: _Optional[_Union[Floats, _Mapping]] = ...) -> None: ...

class Codebook(_message.Message):
    __slots__ = ("gate", "words", "cells")
    GATE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    gate: Floats
    words: Floats
    cells: Integers
    def __init__(self, gate: _Optional[_Union[Floats, _Mapping]] = ..., words: _Optional[_Union[Floats, _Mapping]] = ..., cells: _Optional[_Union[Integers, _Mapping]] = ...) -> None: ...

class Coder(_message.Message):
    __slots__ = ("quantiser", "codebook")
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    CODEBOOK_FIELD_NUMBER: _ClassVar[int]
    quantiser: Quantiser
    codebook: Codebook
    def __init__(self, quantiser: _Optional[_Union[Quantiser, _Mapping]] = ..., codebook: _Optional[_Union[Codebook, _Mapping]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("count", "digest")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    count: int
    digest: bytes
    def __init__(self, count: _Optional[int] = ..., digest: _Optional[bytes] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("kind", "reference")
    KIND_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    reference: str
    def __init__(self, kind: _Optional[str] = ..., reference: _Optional[str] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Introduction(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class Align(_message.Message):
    __slots__ = ("table", "digest")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    table: str
    digest: bytes
    def __init__(self, table: _Optional[str] = ..., digest: _Optional[bytes] = ...) -> None: ...

class Aligned(_message.Message):
    __slots__ = ("matches", "count", "fewest_rows")
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FEWEST_ROWS_FIELD_NUMBER: _ClassVar[int]
    matches: bool
    count: int
    fewest_rows: int
    def __init__(self, matches: _Optional[bool] = ..., count: _Optional[int] = ..., fewest_rows: _Optional[int] = ...) -> None: ...

class ListRows(_message.Message):
    __slots__ = ("table",)
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...

class RowList(_message.Message):
    __slots__ = ("count", "ids", "numbers")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    count: int
    ids: Texts
    numbers: Spans
    def __init__(self, count: _Optional[int] = ..., ids: _Optional[_Union[Texts, _Mapping]] = ..., numbers: _Optional[_Union[Spans, _Mapping]] = ...) -> None: ...

class NameRows(_message.Message):
    __slots__ = ("table", "ids")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    table: str
    ids: Texts
    def __init__(self, table: _Optional[str] = ..., ids: _Optional[_Union[Texts, _Mapping]] = ...) -> None: ...

class Held(_message.Message):
    __slots__ = ("held", "shape")
    HELD_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    held: Integers
    shape: str
    def __init__(self, held: _Optional[_Union[Integers, _Mapping]] = ..., shape: _Optional[str] = ...) -> None: ...

class Select(_message.Message):
    __slots__ = ("table", "named", "rows")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    NAMED_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    table: str
    named: bytes
    rows: Spans
    def __init__(self, table: _Optional[str] = ..., named: _Optional[bytes] = ..., rows: _Optional[_Union[Spans, _Mapping]] = ...) -> None: ...

class Selected(_message.Message):
    __slots__ = ("receipt",)
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    receipt: Receipt
    def __init__(self, receipt: _Optional[_Union[Receipt, _Mapping]] = ...) -> None: ...

class Propose(_message.Message):
    __slots__ = ("selection", "labels", "folds", "design_rows", "learner", "bits", "seed", "stretch", "classes", "quantiser", "most_bytes")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    FOLDS_FIELD_NUMBER: _ClassVar[int]
    DESIGN_ROWS_FIELD_NUMBER: _ClassVar[int]
    LEARNER_FIELD_NUMBER: _ClassVar[int]
    BITS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    STRETCH_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    MOST_BYTES_FIELD_NUMBER: _ClassVar[int]
    selection: bytes
    labels: Integers
    folds: Integers
    design_rows: int
    learner: str
    bits: int
    seed: int
    stretch: int
    classes: int
    quantiser: Quantiser
    most_bytes: int
    def __init__(self, selection: _Optional[bytes] = ..., labels: _Optional[_Union[Integers, _Mapping]] = ..., folds: _Optional[_Union[Integers, _Mapping]] = ..., design_rows: _Optional[int] = ..., learner: _Optional[str] = ..., bits: _Optional[int] = ..., seed: _Optional[int] = ..., stretch: _Optional[int] = ..., classes: _Optional[int] = ..., quantiser: _Optional[_Union[Quantiser, _Mapping]] = ..., most_bytes: _Optional[int] = ...) -> None: ...

class Refine(_message.Message):
    __slots__ = ("selection", "draft", "quantiser", "residuals", "bits", "most_bytes")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    BITS_FIELD_NUMBER: _ClassVar[int]
    MOST_BYTES_FIELD_NUMBER: _ClassVar[int]
    selection: bytes
    draft: bytes
    quantiser: Quantiser
    residuals: Integers
    bits: int
    most_bytes: int
    def __init__(self, selection: _Optional[bytes] = ..., draft: _Optional[bytes] = ..., quantiser: _Optional[_Union[Quantiser, _Mapping]] = ..., residuals: _Optional[_Union[Integers, _Mapping]] = ..., bits: _Optional[int] = ..., most_bytes: _Optional[int] = ...) -> None: ...

class Columns(_message.Message):
    __slots__ = ("receipt", "draft", "quantiser", "codes", "unusable", "leaks")
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    UNUSABLE_FIELD_NUMBER: _ClassVar[int]
    LEAKS_FIELD_NUMBER: _ClassVar[int]
    receipt: Receipt
    draft: bytes
    quantiser: Quantiser
    codes: Integers
    unusable: _containers.RepeatedScalarFieldContainer[str]
    leaks: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, receipt: _Optional[_Union[Receipt, _Mapping]] = ..., draft: _Optional[bytes] = ..., quantiser: _Optional[_Union[Quantiser, _Mapping]] = ..., codes: _Optional[_Union[Integers, _Mapping]] = ..., unusable: _Optional[_Iterable[str]] = ..., leaks: _Optional[_Iterable[str]] = ...) -> None: ...

class Indicators(_message.Message):
    __slots__ = ("symbols",)
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    symbols: int
    def __init__(self, symbols: _Optional[int] = ...) -> None: ...

class Polynomial(_message.Message):
    __slots__ = ("center", "scale", "degree")
    CENTER_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    DEGREE_FIELD_NUMBER: _ClassVar[int]
    center: Floats
    scale: Floats
    degree: int
    def __init__(self, center: _Optional[_Union[Floats, _Mapping]] = ..., scale: _Optional[_Union[Floats, _Mapping]] = ..., degree: _Optional[int] = ...) -> None: ...

class Splines(_message.Message):
    __slots__ = ("knots", "counts")
    KNOTS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    knots: Floats
    counts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, knots: _Optional[_Union[Floats, _Mapping]] = ..., counts: _Optional[_Iterable[int]] = ...) -> None: ...

class Network(_message.Message):
    __slots__ = ("center", "scale", "first", "second")
    CENTER_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    center: Floats
    scale: Floats
    first: Floats
    second: Floats
    def __init__(self, center: _Optional[_Union[Floats, _Mapping]] = ..., scale: _Optional[_Union[Floats, _Mapping]] = ..., first: _Optional[_Union[Floats, _Mapping]] = ..., second: _Optional[_Union[Floats, _Mapping]] = ...) -> None: ...

class Basis(_message.Message):
    __slots__ = ("indicators", "polynomial", "splines", "network")
    INDICATORS_FIELD_NUMBER: _ClassVar[int]
    POLYNOMIAL_FIELD_NUMBER: _ClassVar[int]
    SPLINES_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    indicators: Indicators
    polynomial: Polynomial
    splines: Splines
    network: Network
    def __init__(self, indicators: _Optional[_Union[Indicators, _Mapping]] = ..., polynomial: _Optional[_Union[Polynomial, _Mapping]] = ..., splines: _Optional[_Union[Splines, _Mapping]] = ..., network: _Optional[_Union[Network, _Mapping]] = ...) -> None: ...

class Install(_message.Message):
    __slots__ = ("design", "mixing", "draft", "basis")
    DESIGN_FIELD_NUMBER: _ClassVar[int]
    MIXING_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    design: bytes
    mixing: Floats
    draft: bytes
    basis: Basis
    def __init__(self, design: _Optional[bytes] = ..., mixing: _Optional[_Union[Floats, _Mapping]] = ..., draft: _Optional[bytes] = ..., basis: _Optional[_Union[Basis, _Mapping]] = ...) -> None: ...

class Installed(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Average(_message.Message):
    __slots__ = ("design", "selection", "start", "sizes", "repeats", "quantiser")
    DESIGN_FIELD_NUMBER: _ClassVar[int]
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    design: bytes
    selection: bytes
    start: int
    sizes: _containers.RepeatedScalarFieldContainer[int]
    repeats: _containers.RepeatedScalarFieldContainer[int]
    quantiser: Coder
    def __init__(self, design: _Optional[bytes] = ..., selection: _Optional[bytes] = ..., start: _Optional[int] = ..., sizes: _Optional[_Iterable[int]] = ..., repeats: _Optional[_Iterable[int]] = ..., quantiser: _Optional[_Union[Coder, _Mapping]] = ...) -> None: ...

class Means(_message.Message):
    __slots__ = ("receipt", "values", "codes", "unknown")
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    receipt: Receipt
    values: Floats
    codes: Integers
    unknown: int
    def __init__(self, receipt: _Optional[_Union[Receipt, _Mapping]] = ..., values: _Optional[_Union[Floats, _Mapping]] = ..., codes: _Optional[_Union[Integers, _Mapping]] = ..., unknown: _Optional[int] = ...) -> None: ...

class Survey(_message.Message):
    __slots__ = ("table", "whole")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    WHOLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    whole: bool
    def __init__(self, table: _Optional[str] = ..., whole: _Optional[bool] = ...) -> None: ...

class Surveyed(_message.Message):
    __slots__ = ("count", "digests")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    count: int
    digests: bytes
    def __init__(self, count: _Optional[int] = ..., digests: _Optional[bytes] = ...) -> None: ...

class Follow(_message.Message):
    __slots__ = ("design", "table", "rows", "window", "start", "sorted_rows", "quantiser")
    DESIGN_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    SORTED_ROWS_FIELD_NUMBER: _ClassVar[int]
    QUANTISER_FIELD_NUMBER: _ClassVar[int]
    design: bytes
    table: str
    rows: int
    window: float
    start: int
    sorted_rows: int
    quantiser: Coder
    def __init__(self, design: _Optional[bytes] = ..., table: _Optional[str] = ..., rows: _Optional[int] = ..., window: _Optional[float] = ..., start: _Optional[int] = ..., sorted_rows: _Optional[int] = ..., quantiser: _Optional[_Union[Coder, _Mapping]] = ...) -> None: ...

class Allow(_message.Message):
    __slots__ = ("blocks",)
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    blocks: int
    def __init__(self, blocks: _Optional[int] = ...) -> None: ...

class Blocks(_message.Message):
    __slots__ = ("steps", "counts", "digests", "values", "codes", "unknown", "late")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedScalarFieldContainer[int]
    counts: _containers.RepeatedScalarFieldContainer[int]
    digests: bytes
    values: Floats
    codes: Integers
    unknown: int
    late: int
    def __init__(self, steps: _Optional[_Iterable[int]] = ..., counts: _Optional[_Iterable[int]] = ..., digests: _Optional[bytes] = ..., values: _Optional[_Union[Floats, _Mapping]] = ..., codes: _Optional[_Union[Integers, _Mapping]] = ..., unknown: _Optional[int] = ..., late: _Optional[int] = ...) -> None: ...
