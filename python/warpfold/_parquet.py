"""Decodes Parquet with pyarrow, for the library, which opens the files and shares them out."""

from __future__ import annotations

import io
import itertools
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from . import _core

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as missing:
    raise ImportError(f"it is a Parquet file, which needs pyarrow: {missing}") from None


class _Bytes(io.RawIOBase):
    """One thread's position in a file that the library has opened."""

    def __init__(self, file: object, size: int) -> None:
        self.file, self.size, self.at = file, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def read(self, size: int = -1) -> bytes:
        found = _core.read_file(self.file, self.at, max(0, min(size, self.size - self.at)))
        self.at += len(found)
        return found


class _File:
    def __init__(self, file: object, size: int) -> None:
        self.source = file, size
        opened = pq.ParquetFile(_Bytes(file, size))
        self.metadata, self.schema = opened.metadata, opened.schema_arrow
        self.groups = [self.metadata.row_group(i) for i in range(opened.num_row_groups)]
        self.starts = [0, *itertools.accumulate(group.num_rows for group in self.groups)]
        self.paths = [column.path for column in opened.schema]
        self.leaves = {re.sub(r"\.list\.(element|item)\b", "", p): p for p in self.paths}

    def measure(self, name: str) -> tuple[int, int]:
        prefix = self.leaves.get(name, name) + "."
        leaves = [i for i, path in enumerate(self.paths) if (path + ".").startswith(prefix)]
        chunks = [group.column(i) for group in self.groups for i in leaves]
        return sum(c.total_uncompressed_size for c in chunks), sum(
            c.total_compressed_size for c in chunks
        )

    def export(self, begin: int, end: int, names: Sequence[str], *addresses: int) -> None:
        """Fills in the C structs of a batch. A group can only be decoded from its start."""
        groups = range(bisect_right(self.starts, begin) - 1, bisect_left(self.starts, end))
        columns = list(dict.fromkeys(self.leaves.get(n, n.partition(".")[0]) for n in names))
        file = pq.ParquetFile(
            _Bytes(*self.source), metadata=self.metadata, page_checksum_verification=True
        )
        at, kept = self.starts[groups[0]], []
        alone = len(self.groups) == 1  # and so the library's threads have nothing to share out
        for batch in file.iter_batches(
            max(end - begin, 1 << 16), groups, columns, use_threads=alone
        ):
            if at + len(batch) > begin:
                kept.append(batch.slice(max(0, begin - at), end - max(at, begin)))
            at += len(batch)
            if at >= end:
                break
        pa.Table.from_batches(kept).combine_chunks().to_batches()[0]._export_to_c(*addresses)


def open_file(file: object, size: int) -> tuple[_File, object, bytes]:
    opened = _File(file, size)
    return opened, opened.schema.__arrow_c_schema__(), array("Q", opened.starts[1:]).tobytes()
