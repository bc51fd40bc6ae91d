"""fulgur beside Storm, Flink, Kafka Streams and hand-written librdkafka."""

from collections.abc import Iterator

from ..commands import figures
from ..orders import Orders
from .cases import Case, case, warm_up
from .engines import Engine, Fulgur, Jvm, Native
from .lab import Lab
from .latency import kafka_latency
from .results import Figures, Row
from .targets import Target
from .throughput import throughput

ORDERS = 8_000_000
FEWER_ORDERS = 3_000_000  # enough to warm Storm up, and far more than fulgur may hold in memory
PACED_RATE, PACED_LINGER_MS = 50_000, 5

# Each peer's settings are the best of a sweep on two cores. On another machine, sweep again
# with --only and --java-option. A warm-up lasts until the peer's rate has levelled off.
STORM_HEAP = "-Xms4g"
ORDER_ENGINES: dict[str, Engine] = {
    "fulgur": Fulgur(),
    "fulgur current": Fulgur(preset="current"),
    "ceiling": Native("ceiling"),
    "ceiling current": Native("ceiling", preset="current"),
    "loop": Native("loop"),
    "flink": Jvm("flink", {"tasks": 2}),
    "streams": Jvm("streams", {"tasks": 1}),
    "storm": Jvm("storm", {"tasks": 1}, heap=STORM_HEAP),
}
IN_MEMORY_ENGINES: dict[str, dict[str, Fulgur | Jvm]] = {
    "wordcount": {
        "fulgur": Fulgur(),
        "flink": Jvm("flink", {"tasks": 2}, warmup_seconds=5),
        "storm": Jvm("storm", {"tasks": 1}, warmup_seconds=10, heap=STORM_HEAP),
    },
    "relay": {
        "fulgur": Fulgur(),
        "flink": Jvm("flink", {"tasks": 2}, warmup_seconds=4),
        "storm": Jvm("storm", {"tasks": 2}, warmup_seconds=8, heap=STORM_HEAP),
    },
}
ACK_LATENCY_ENGINES: dict[str, Fulgur | Jvm] = {
    "fulgur": Fulgur(),
    "storm": Jvm("storm", {"batch": 1, "park": 100}, warmup_seconds=8),
}
PACED_PEERS: dict[str, Engine] = {
    "loop": Native("loop"),
    "flink": Jvm("flink"),
    "streams": Jvm("streams"),
    "storm": Jvm("storm"),
}
MEMORY_ROWS = {1: Row("backlog", "1 partition"), 1000: Row("backlog", "1000 partitions")}


def ahead(work: str, figure: str, peer: str, factor: float, ours: str = "fulgur") -> Target:
    return Target(Row(work, ours), figure, "at least", factor, [Row(work, peer)])


def below(work: str, figure: str, factor: float, *peers: str) -> Target:
    return Target(Row(work, "fulgur"), figure, "at most", factor, [Row(work, p) for p in peers])


TARGETS = (
    ahead("orders", "records_per_s", "flink", 2),
    ahead("orders", "records_per_s", "streams", 2),
    ahead("orders", "records_per_s", "storm", 5),
    ahead("orders", "records_per_s", "loop", 1.5),
    ahead("orders", "records_per_s", "ceiling", 0.95),
    ahead("orders", "records_per_s", "ceiling current", 0.95, ours="fulgur current"),
    below("orders", "cpu_ns_per_record", 0.5, "flink"),
    *(
        Target(row, "peak_mib", "at most", 150)
        for row in (Row("orders", "fulgur"), *MEMORY_ROWS.values())
    ),
    ahead("wordcount", "roots_per_s", "storm", 20),
    ahead("wordcount", "roots_per_s", "flink", 4),
    ahead("relay", "roots_per_s", "storm", 80),
    ahead("relay", "roots_per_s", "flink", 5),
    below("ack latency", "p99_us", 0.1, "storm"),
    below("kafka latency", "p99_us", 1, *PACED_PEERS),
)


def cases(lab: Lab) -> Iterator[Case]:
    yield warm_up("orders", lambda: throughput(lab, Native("ceiling"), Orders(lab.scaled(ORDERS))))
    for name, engine in ORDER_ENGINES.items():
        orders = Orders(lab.scaled(FEWER_ORDERS if name == "storm" else ORDERS))
        yield case(Row("orders", name), throughput, lab, engine, orders)
    for partitions, row in MEMORY_ROWS.items():
        yield case(row, throughput, lab, Fulgur(), Orders(lab.scaled(FEWER_ORDERS), partitions))
    # The broker is still deleting topics, and would take its time from whoever comes first.
    settling = IN_MEMORY_ENGINES["wordcount"]["flink"]
    yield warm_up("wordcount", lambda: top_rate(lab, settling, "wordcount"))
    for work, engines in IN_MEMORY_ENGINES.items():
        for name, engine in engines.items():
            yield case(Row(work, name), top_rate, lab, engine, work)
    for name, engine in ACK_LATENCY_ENGINES.items():
        yield case(Row("ack latency", name), ack_latency, lab, engine)
    yield warm_up("kafka latency", lambda: kafka_latency(lab, Native("loop"), PACED_RATE, 1))
    for name, engine in {"fulgur": Fulgur(), **PACED_PEERS}.items():
        row = Row("kafka latency", name)
        yield case(row, kafka_latency, lab, engine, PACED_RATE, PACED_LINGER_MS)


def top_rate(lab: Lab, engine: Fulgur | Jvm, work: str) -> Figures:
    return figures(engine.in_memory(lab, work))


def ack_latency(lab: Lab, engine: Fulgur | Jvm) -> Figures:
    """From emit to ack in the relay topology, at a tenth of Storm's top rate."""
    storm = Row("relay", "storm")
    if storm not in lab.results.runs:
        lab.results.runs[storm] = [top_rate(lab, IN_MEMORY_ENGINES["relay"]["storm"], "relay")]
    rate = round(lab.results.median(storm, "roots_per_s") / 10)
    return figures(engine.in_memory(lab, "latency", rate=rate)) | {"offered_per_s": rate}
