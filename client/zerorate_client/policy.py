"""A node's own limits. They are read from its operator's file at every request, and no message sets them."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt

from zerorate.arrays import Integers
from zerorate.errors import ZerorateError, listing
from zerorate.federation.guard import Guard
from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.studies.schema import Count, Section
from zerorate.tables.spans import Spans
from zerorate.tables.streamed import AnyTable
from zerorate_client.accounts import Accounts, open_accounts


class PolicyError(ZerorateError):
    """The center is told `limit`, and the node's log gets the rest."""

    def __init__(self, limit: str, reason: str) -> None:
        super().__init__(f"Refused by the policy ({limit}): {reason}")
        self.limit = limit


class Policy(Section):
    columns: tuple[str, ...] | None = None
    most_dims: Count | None = None
    fewest_rows: Count | None = None
    most_design_rows: NonNegativeInt | None = None
    list_ids: Literal["never", "named", "always"] = "named"


class PolicyGuard(Guard):
    def __init__(self, policy: Policy, accounts: Path) -> None:
        self.fewest_rows = policy.fewest_rows or 0
        self._policy = policy
        self._accounts = accounts

    def _refusal(self, key: str, reason: str, short: str = "") -> PolicyError:
        return PolicyError(f"{key} = {getattr(self._policy, key)!r}{short}", reason)

    def admit_list(self, name: str) -> None:
        allowed = self._policy.list_ids
        if allowed == "never" or (allowed == "named" and name == DEFAULT_TABLE):
            raise self._refusal("list_ids", f"the center asked for the IDs of the table {name!r}.")

    def admit_design_rows(self, name: str, table: AnyTable, rows: Integers) -> None:
        most = self._policy.most_design_rows
        with open_accounts(self._accounts, _row_keys(name, table, rows)) as accounts:
            if self.fewest_rows and accounts.any_averaged():
                raise self._overlap("design rows lie in batches whose means have been sent.")
            total = accounts.add_design_rows()
            if most is not None and total > most:
                reason = f"{len(rows):,} design rows would make {total:,} over all runs."
                raise self._refusal("most_design_rows", reason)

    def admit_feature(self, dims: int, columns: tuple[str, ...]) -> None:
        allowed, most = self._policy.columns, self._policy.most_dims
        if allowed is not None and (others := sorted(set(columns) - set(allowed))):
            raise PolicyError("columns", f"the design reads {listing(others)}.")
        if most is not None and dims > most:
            raise self._refusal("most_dims", f"the feature has {dims:,} numbers.")

    def admit_means(
        self, name: str, table: AnyTable, rows: Spans, sizes: Integers, design: bytes, dims: int
    ) -> None:
        most = self._policy.most_dims
        if sizes.min() < self.fewest_rows:
            raise self._refusal("fewest_rows", f"a batch has {sizes.min():,} rows.")
        if not self.fewest_rows and most is None:
            return
        keys = _row_keys(name, table, rows.positions())
        with open_accounts(self._accounts, keys, sizes if self.fewest_rows else None) as accounts:
            if self.fewest_rows:
                self._require_apart(accounts, len(keys))
            if most is not None and (total := accounts.add_numbers(design, dims)) > most:
                reason = f"with those of other designs, these rows would have given {total:,} numbers."
                raise self._refusal("most_dims", reason, ", over all designs")

    def _require_apart(self, accounts: Accounts, rows: int) -> None:
        if accounts.distinct() < rows:
            raise self._overlap("a row is named twice.")
        if accounts.any_designed():
            raise self._overlap("a batch holds design rows, whose own columns have been sent.")
        if not accounts.add_batches():
            raise self._overlap("a batch shares some of its rows with one whose mean has been sent.")

    def _overlap(self, reason: str) -> PolicyError:
        return self._refusal("fewest_rows", reason, ", so batches may not overlap")


def _row_keys(name: str, table: AnyTable, rows: Integers) -> list[str]:
    """An ID names the same row in every table. A position names it in one."""
    ids = table.ids.at(rows)
    return (ids if table.ids.text is not None else f"{name}\n" + ids).to_list()
