"""Reading a table as it grows: each call gives the whole rows that have been appended since the last."""

import time
from pathlib import Path

from zerorate.capacity import MOST_BYTES_IN_A_LINE
from zerorate.errors import InputError
from zerorate.tables.files import is_text, read_sheet, require_file
from zerorate.tables.sheets import Sheet
from zerorate.tables.text import header_of, parse_text, whole_lines

_BYTES_AT_A_TIME = 1 << 18
_BYTES_COMPARED = 256
_SECONDS_FOR_A_REWRITE = 5


class Follower:
    """Plain text is followed. Any other kind of file is read once, in its own order."""

    def __init__(self, path: Path, id_column: str | None) -> None:
        require_file(path)
        self._path, self._id_column = path, id_column
        self._header = b""
        self._offset = self._lines = 0  # of what has been given, after the header
        self._last = b""  # the bytes before the offset, which show that this is still the same file
        self._changed_since: float | None = None
        self._finished = False

    def read(self) -> Sheet | None:
        if not is_text(self._path):
            self._finished, finished = True, self._finished
            return None if finished else read_sheet(self._path, self._id_column)
        content = self._whole_lines()
        if content and not self._header:
            self._header = header_of(content, self._id_column)
            content = content[len(self._header) :] if self._header else b""
            self._advance(self._header)
        if not content:
            return None
        sheet = parse_text(self._path, self._header + content, self._id_column, self._lines)
        self._advance(content)
        self._lines += content.count(b"\n")
        return sheet

    def _advance(self, content: bytes) -> None:
        self._offset += len(content)
        self._last = (self._last + content[-_BYTES_COMPARED:])[-_BYTES_COMPARED:]

    def _whole_lines(self) -> bytes:
        """A last line with no end, or inside quotes, is still being written."""
        size = _BYTES_AT_A_TIME
        while True:
            content = self._appended(size)
            end = whole_lines(content)
            if end or len(content) < size:
                return content[:end]
            if (size := 4 * size) > MOST_BYTES_IN_A_LINE:
                raise InputError(f"{self._path} has a line with no end; look for an unclosed quote.")

    def _appended(self, size: int) -> bytes:
        """The file is opened by name each time, so it may be written anew with the same rows first."""
        try:
            with self._path.open("rb", buffering=0) as file:
                file.seek(self._offset - len(self._last))
                same, content = file.read(len(self._last)) == self._last, file.read(size)
        except FileNotFoundError:
            same, content = False, b""
        self._changed_since = None if same else self._changed_since or time.monotonic()
        if self._changed_since and time.monotonic() - self._changed_since > _SECONDS_FOR_A_REWRITE:
            raise InputError(
                f"{self._path} no longer begins with the rows that were read; only append to it."
            )
        return content if same else b""
