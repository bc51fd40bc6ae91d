"""A server on loopback that one of the project's scripts runs."""

from typing import Self

from .commands import REPO, run


class ScriptedServer:
    """It starts empty, and lasts for a `with` block."""

    def __init__(self, script: str, environment: list[str], start_flags: list[str]) -> None:
        self.address = ""
        self._script = ["env", *environment, str(REPO / "scripts" / script)]
        self._start_flags = start_flags

    def __enter__(self) -> Self:
        self._run("wipe")
        try:
            self.address = self._run("start", *self._start_flags)
        except BaseException:
            self._run("wipe")
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._run("wipe")

    def _run(self, *arguments: str) -> str:
        return run([*self._script, *arguments], show_stderr=True)
