"""Fitting new rows to the columns that a dataset already has."""

from collections.abc import Iterator
from dataclasses import replace

from core.text import quoted
from datasets import value_types
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, Path, names_with_role, same_name, with_role
from datasets.feeds import Feed
from datasets.mapping import Batch, column_name
from datasets.respelling import Respelling, is_respelt


def roles_like(columns: list[Column], roles: dict[Path, ColumnRole], *, joins: bool = False) -> dict[Path, ColumnRole]:
    """A file's guessed roles, overruled wherever the dataset has a column of the same name.

    A join is seldom meant to overwrite what was asked or answered, so it ignores those columns.
    """
    spared = (ColumnRole.INPUT, ColumnRole.OUTPUT) if joins else ()
    known = {each.name: ColumnRole.IGNORE if each.role in spared else each.role for each in reversed(columns)}
    names = {path: same_name(column_name(path), known) for path in roles}
    has_id = any(name and known[name] is ColumnRole.ID for name in names.values())
    guessed = {path: ColumnRole.METADATA if has_id and role is ColumnRole.ID else role for path, role in roles.items()}
    return {path: known[name] if name else guessed[path] for path, name in names.items()}


class Alignment:
    """A column takes the name of one that differs only in letter case or spacing, or of its role's only one."""

    def __init__(self, existing: list[Column], feed: Feed, *, joins: bool = False) -> None:
        incoming = [column for column in feed.columns if not (joins and column.role is ColumnRole.ID)]
        self.renamed = dict(_renamed(existing, incoming, by_role=not joins))
        self.metadata_keys = {column.path[0] for column in existing if column.is_in_metadata}
        has_ids = [bool(with_role(columns, ColumnRole.ID)) for columns in (existing, incoming)]
        self.lacks_ids = has_ids == [True, False]
        merged = {column.identity: column for column in existing}
        for column in map(self._aligned, incoming):
            # The dataset's own says how its cells are read, unless the role or the type is being changed.
            old = merged.get(column.identity)
            if old is None or old.role is not column.role or column.chosen not in ("", old.chosen):
                merged[column.identity] = column if old is None else replace(column, name=old.name)
        self.columns = list(merged.values())
        self.chosen_types = dict(feed.chosen_types)  # Those that are for a whole column, and not just its new cells.
        self.respellings, formats = (
            [],
            {(each.identity, each.type): each.format for each in map(self._aligned, incoming)},
        )
        for column in existing if not feed.based_on else ():
            if is_respelt(column):
                typed = same_name(column.name, self.chosen_types) or ""
                is_for_new = self.chosen_types.get(typed) not in (value_types.TEXT, value_types.YES_NO)
                chosen = self.chosen_types.pop(typed, "") if is_for_new else ""
                self.respellings.append(
                    Respelling(column, feed.decimals, chosen, formats.get((column.identity, column.type)))
                )

    @property
    def notes(self) -> list[str]:
        unlike = [(old, new) for (_, old), new in self.renamed.items() if not same_name(old, [new])]
        renames = [f"Added {quoted(old)} to the column {quoted(new)}." for old, new in unlike]
        return renames + [note for each in self.respellings for note in each.notes]

    def apply(self, batch: Batch) -> Batch:
        cells = {(role, self.renamed.get((role, name), name)): some for (role, name), some in batch.cells.items()}
        keys = {key: self._key(key) for key in {key for record in batch.metadata for key in record}}
        metadata = batch.metadata
        if any(old != new for old, new in keys.items()):
            keys = {old: old if new != old and new in keys else new for old, new in keys.items()}
            metadata = [{keys[key]: value for key, value in record.items()} for record in metadata]
        for respelling in self.respellings:
            respelling.apply(metadata)
        return Batch([f"row {key}" for key in batch.keys] if self.lacks_ids else batch.keys, cells, metadata)

    def _aligned(self, column: Column) -> Column:
        if column.is_in_metadata:
            return replace(column, path=(self._key(column.path[0]), *column.path[1:]))
        return replace(column, name=self.renamed.get((column.role, column.name), column.name))

    def _key(self, key: str) -> str:
        return same_name(key, self.metadata_keys) or key


def _renamed(
    existing: list[Column], incoming: list[Column], by_role: bool
) -> Iterator[tuple[tuple[ColumnRole, str], str]]:
    for role in TEXT_FIELDS:
        old, new = names_with_role(existing, role), names_with_role(incoming, role)
        for name in new:
            taken = old[0] if by_role and len(old) == len(new) == 1 else same_name(name, old)
            if taken and taken != name and taken not in new:
                yield (role, name), taken
