"""The processes of one workload, from their start to the audit."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..cluster import Cluster, wait_until
from ..commands import RunError, flags, properties
from ..orders import Orders, Route
from ..postgres import Postgres
from .worker import SESSION_TIMEOUT_MS, Worker
from .workloads import Workload

GROUP_PROPERTIES = {"session.timeout.ms": SESSION_TIMEOUT_MS, "heartbeat.interval.ms": 500}
TRANSACTION_PROPERTIES = {"transaction.timeout.ms": 15_000}


@dataclass
class Crew:
    name: str
    workload: Workload
    program: Path
    cluster: Cluster
    route: Route
    database: Postgres | None
    out: Path
    hired: list[Worker] = field(default_factory=list)
    active: list[Worker] = field(default_factory=list)

    def grow(self) -> None:
        name = f"{self.name}-{len(self.hired) + 1}"
        command: list[str | Path] = [self.program, *self.workload.options, *self.route.flags()]
        command += properties(GROUP_PROPERTIES)
        if self.workload.transactional:
            command += [*flags(instance=name), *properties(TRANSACTION_PROPERTIES)]
        if self.database:
            command += flags(database=self.database.address)
        self.hired.append(Worker(command, self.out / f"{name}.log"))
        self.active = [*self.active, self.hired[-1]]

    def shrink(self) -> None:
        """The oldest leaves, so that all state has moved by the end."""
        with (oldest := self.active[0]).turn:
            self.active = self.active[1:]
            oldest.stop()

    def strike(self, number: int, harm: Callable[[Worker], None]) -> None:
        """With fewer workers than that, the count goes round."""
        while True:
            active = self.active
            with (worker := active[(number - 1) % len(active)]).turn:
                if worker in self.active:
                    return harm(worker)

    def committed(self) -> int:
        return self.cluster.committed(self.route.group, self.route.inputs)

    def written(self) -> int:
        """The offsets that the output has taken."""
        return self.cluster.size([self.route.output])

    def settle(self, records: int) -> bool:
        """Lets the workers finish and stops them. True if they committed everything."""
        best = -1

        def has_advanced() -> bool:
            nonlocal best
            for worker in self.active:
                worker.revive()
            before, best = best, self.committed()
            return best > before

        try:
            while best < records:
                wait_until(has_advanced, f"{self.name} to commit more than {best:,} orders")
        except RunError as error:
            print(error, file=sys.stderr)  # the audit may show why
        for worker in self.active:
            worker.stop()
        if self.workload.windowed:
            self.active[0].run_to_end()
        return best == records

    def audit(self, orders: Orders) -> dict[str, dict[str, int]]:
        places: dict[str, object] = {"dlq": self.route.dlq}
        places["revenue" if self.workload.windowed else "output"] = self.route.output
        if self.database:
            places["rows"] = self.database.dump("orders", self.out / "orders.csv")
            places["totals"] = self.database.dump("customer_totals", self.out / "totals.csv")
        return orders.audit(self.route.brokers, **places)

    def close(self) -> None:
        for worker in self.hired:
            worker.close()
