"""A PostgreSQL server of our own, run by scripts/postgres. Its address is a URL."""

import time
from pathlib import Path

from .commands import run
from .scripted import ScriptedServer


class Postgres(ScriptedServer):
    def __init__(self, port: int) -> None:
        super().__init__("postgres", [f"POSTGRES_PORT={port}"], [])

    def crash(self, down_seconds: float) -> None:
        """Ends when the server has recovered."""
        self._run("kill")
        time.sleep(down_seconds)
        self._run("start")

    def dump(self, table: str, path: Path) -> Path:
        """Writes the table's rows as CSV."""
        query = f"COPY {table} TO STDOUT (FORMAT csv)"
        run(["psql", "--no-psqlrc", "--output", path, "--command", query, self.address])
        return path
