"""SqlBolt beside a hand-written batched loop, in each mode and on each database."""

import tempfile
from collections.abc import Iterator
from functools import cache

from ..commands import figures
from ..postgres import Postgres
from .cases import Case, case
from .lab import Lab
from .results import Figures, Row
from .targets import Target

EVENTS = {"SQLite": 500_000, "PostgreSQL": 150_000}
MODES = ("keep-first", "upsert", "apply-once")
WRITERS = {"SqlBolt": "bolt", "hand-written loop": "loop"}


def row(database: str, mode: str, writer: str) -> Row:
    return Row(f"{database} {mode}", writer)


TARGETS = tuple(
    Target(
        row(database, mode, "SqlBolt"),
        "records_per_s",
        "at least",
        0.8,
        [row(database, mode, "hand-written loop")],
    )
    for database in EVENTS
    for mode in MODES
)


def cases(lab: Lab) -> Iterator[Case]:
    @cache
    def server() -> str:
        # The suite starts no broker, so its port is free.
        return lab.cleanup.enter_context(Postgres(lab.port)).address

    def store(database: str, mode: str, writer: str) -> Figures:
        lab.out.mkdir(parents=True, exist_ok=True)
        # Not in /tmp, which may be in memory, where a commit costs nothing.
        with tempfile.TemporaryDirectory(dir=lab.out) as folder:
            place = f"{folder}/bench.db" if database == "SQLite" else server()
            events = str(lab.scaled(EVENTS[database]))
            return figures([lab.program("sql-bench"), place, mode, WRITERS[writer], events])

    for database in EVENTS:
        for mode in MODES:
            for writer in WRITERS:
                yield case(row(database, mode, writer), store, database, mode, writer)
