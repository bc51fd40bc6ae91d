"""Brokers of our own, run by scripts/kafka."""

import sys
from typing import Self

from .commands import RunError, flags, run
from .scripted import ScriptedServer


class Brokers(ScriptedServer):
    def __init__(self, port: int, nodes: int = 1, java_options: str = "") -> None:
        java = [f"KAFKA_JAVA_OPTS={java_options}"] if java_options else []
        super().__init__("kafka", [f"KAFKA_PORT={port}", *java], flags(nodes=nodes))
        self.nodes = range(1, nodes + 1)
        self._port = port

    def __enter__(self) -> Self:
        if self._has_live_node():
            raise RunError(
                f"a broker already uses port {self._port}: pick another --port, "
                f"or run KAFKA_PORT={self._port} scripts/kafka wipe"
            )
        print(f"Starting Kafka on port {self._port}", file=sys.stderr)
        return super().__enter__()

    def control(self, command: str, node: int) -> None:
        """Starts, stops or kills one node."""
        self._run(command, *flags(node=node))

    def _has_live_node(self) -> bool:
        states = run(["bash", "-c", '"$@" || true', "-", *self._script, "status"])
        return any(not line.endswith("stopped") for line in states.splitlines())
