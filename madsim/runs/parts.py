"""Writes a recording as a series of Parquet files, each of which is whole on its own."""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from madsim.arrays import Floats
from madsim.runs.columns import ColumnLayout, table_of
from madsim.runs.folder import TRAJECTORIES, written_whole


class PartWriter:
    """Encodes in another thread, one block at a time, so memory stays bounded."""

    def __init__(self, folder: Path, layout: ColumnLayout) -> None:
        self._parts = _parts(folder, layout)
        self._thread = ThreadPoolExecutor(1)
        self._job: Future[None] = self._thread.submit(next, self._parts)

    def write(self, block: Floats, ends_part: bool) -> None:
        """Raises the error, if any, of the block before. After one, nothing more is written."""
        self._job.result()
        self._job = self._thread.submit(self._parts.send, (block, ends_part))

    def close(self) -> None:
        self._thread.shutdown()
        self._parts.close()
        self._job.result()


def _parts(folder: Path, layout: ColumnLayout) -> Generator[None, tuple[Floats, bool]]:
    for number in count():
        block, ends_part = yield
        if number and not len(block):  # even a run with nobody in it has a table
            continue
        table = table_of(block, layout)
        options = {
            "use_dictionary": False,
            "use_byte_stream_split": [f.name for f in table.schema if f.type == pa.float64()],
            "write_statistics": ["episode", "step"],
        }
        file = folder / TRAJECTORIES / f"part-{number:06}.parquet"
        # The draft lies outside, where no reader of the trajectories can meet half a file.
        with (
            written_whole(file, beside=folder) as draft,
            pq.ParquetWriter(draft, table.schema, **options) as part,
        ):
            part.write_table(table)
            while not ends_part:
                block, ends_part = yield
                part.write_table(table_of(block, layout))
