"""Parquet, through DuckDB."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from datasets.readers.base import BadFile
from datasets.readers.limits import LARGEST_FILE, LONGEST_VALUE
from datasets.readers.typed_rows import TypedReader

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SIGNATURE = b"PAR1"


@contextmanager
def duckdb_in_folder() -> Iterator[tuple[DuckDBPyConnection, Path]]:
    """One that downloads nothing, keeps to one core, and has a temporary folder for its files."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="hive-parquet-") as folder:
        settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1, "temp_directory": folder}
        with duckdb.connect(config={**settings, "enable_external_file_cache": False}) as database:
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield database, Path(folder)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class ParquetReader(TypedReader):
    format = "Parquet"
    total_rows = 1

    def share_read(self) -> float:
        return self.rows_read / max(1, self.total_rows)

    def tables(self) -> Iterator[tuple[Sequence[str], Sequence[Sequence[Any]]]]:
        import duckdb

        name = self.source.name
        with duckdb_in_folder() as (database, folder):
            path = str(folder / "rows.parquet")  # DuckDB would take a * or [ in the file's own path for a pattern.
            _place(self.source.file, Path(path))
            try:
                self._check_stated_sizes(database, path)
                rows = database.read_parquet(path, hive_partitioning=False)
                ((self.total_rows,),) = rows.aggregate("count(*)").fetchall()
                is_nested = [
                    kind.id in ("struct", "list", "map", "array") or str(kind) == "JSON" for kind in rows.types
                ]
                selected = ", ".join(map(_selected, rows.columns, rows.types, is_nested, strict=True))
                result = database.execute(f"SELECT {selected} FROM read_parquet(?, hive_partitioning = false)", [path])
                while some := result.fetchmany(self.rows_wanted()):
                    self._check_unpacked(self.size_read)
                    yield rows.columns, [_decoded(row, is_nested) for row in some] if any(is_nested) else some
            except duckdb.OutOfMemoryException as error:
                raise BadFile(f"{name} needs more memory than Hive has. Save it in smaller row groups.") from error
            except (duckdb.Error, RecursionError) as error:
                raise BadFile(f"{name} is not a Parquet file that can be read. It may be cut short.") from error

    def _check_stated_sizes(self, database: DuckDBPyConnection, path: str) -> None:
        """The footer gives a floor for both, as a repeated value is stored once. DuckDB unpacks a cell whole."""
        sizes = "sum(total_uncompressed_size), max(total_uncompressed_size // nullif(num_values, 0))"
        ((total, mean_cell),) = database.execute(f"SELECT {sizes} FROM parquet_metadata(?)", [path]).fetchall()
        self._check_unpacked(total or 0)
        if (mean_cell or 0) > 4 * LONGEST_VALUE:  # A character has up to four bytes.
            raise BadFile(f"{self.source.name} has a cell longer than the limit of {LONGEST_VALUE:,} characters.")

    def _check_unpacked(self, size: int) -> None:
        if size > LARGEST_FILE:
            raise BadFile(f"{self.source.name} unpacks to more than the limit of {LARGEST_FILE >> 30} GB.")


def _place(file: BinaryIO, path: Path) -> None:
    """A file on disk is linked to, and an upload is copied out of the database."""
    raw = getattr(file, "raw", None)
    if isinstance(raw, FileIO) and isinstance(raw.name, str | Path) and Path(raw.name).is_file():
        path.symlink_to(Path(raw.name).resolve())
        return
    with path.open("wb") as copy:
        file.seek(0)
        shutil.copyfileobj(file, copy, 2**20)


def _selected(name: str, kind: Any, is_nested: bool) -> str:
    """Python has no type for some of these, and would give a 32-bit 0.1 as 0.10000000149."""
    if is_nested:
        return f"to_json({identifier(name)})"
    if kind.id == "float":
        return f"{identifier(name)}::VARCHAR::DOUBLE"
    return f"{identifier(name)}::VARCHAR" if kind.id.startswith(("time", "date", "interval")) else identifier(name)


def _decoded(row: Sequence[Any], is_nested: list[bool]) -> list[Any]:
    return [json.loads(cell) if nested and cell else cell for cell, nested in zip(row, is_nested, strict=True)]
