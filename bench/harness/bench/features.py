"""The wide set: many shapes of topology and of input, to show that none has a cliff."""

import json
from collections.abc import Iterator

from ..commands import REPO, flags, json_lines, numbers, properties
from ..orders import Orders
from .cases import Case, case, warm_up
from .compile_time import compile_time
from .engines import Fulgur
from .lab import Lab
from .latency import kafka_latency
from .results import Figures, Row
from .targets import Target
from .throughput import throughput

ORDERS = 2_000_000
SIZES = {"100 B": 100, "1 kB": 1_000, "10 kB": 10_000, "100 kB": 100_000, "1 MB": 1_000_000}
BYTES_PER_SIZE = 400_000_000
CODECS = ("gzip", "snappy", "lz4", "zstd")
SECONDS_PER_TOPOLOGY = 0.4

CLEAN = Row("errors", "clean")
SOME_FAIL = Row("errors", "1% rejected, 1% failing")
ALL_REJECTED = Row("errors", "all rejected")
QUICK_START, BASELINE = Row("compile", "quick start"), Row("compile", "three headers")

TARGETS = (
    Target(SOME_FAIL, "records_per_s", "at least", 0.9, [CLEAN]),
    Target(ALL_REJECTED, "records_per_s", "at least", 1 / 3, [CLEAN]),
    Target(Row("input", "1 partition"), "peak_mib", "at most", 150),
    Target(Row("input", "1000 partitions"), "peak_mib", "at most", 150),
    Target(QUICK_START, "compile_s", "at most", 3, [BASELINE]),
)


def cases(lab: Lab) -> Iterator[Case]:
    def validating(row: Row, orders: Orders, *options: str) -> Case:
        return case(row, throughput, lab, Fulgur(options), orders)

    yield Case(Row("in memory", "all"), lambda: in_memory(lab))

    records = lab.scaled(ORDERS)
    for name, orders in {
        "usual": Orders(records),
        "4 headers": Orders(records // 2, headers=4),
        "1 partition": Orders(records, partitions=1),
        "1000 partitions": Orders(records, partitions=1000),
        "100 topics": Orders(records, topics=100, partitions=1),
        "one hot key": Orders(records, keys=1),
    }.items():
        yield validating(Row("input", name), orders)
    for name, size in SIZES.items():
        orders = Orders(lab.scaled(min(ORDERS, BYTES_PER_SIZE // size)), value_bytes=size)
        yield validating(Row("size", name), orders)
    for codec in CODECS:
        orders = Orders(records // 2, codec=codec)
        yield validating(Row("codec", codec), orders, *properties({"compression.type": codec}))

    # These are compared with each other to within a tenth, which takes longer runs.
    rejected = Orders(records, bad_percent=100)
    yield warm_up("errors", lambda: throughput(lab, Fulgur(), rejected))
    yield validating(CLEAN, Orders(records * 3 // 2, bad_percent=0))
    yield validating(SOME_FAIL, Orders(records * 3 // 2), *flags(fail_rate=0.01))
    yield validating(ALL_REJECTED, rejected)

    yield case(Row("trickle", "10 records/s"), kafka_latency, lab, Fulgur(warmup_seconds=0), 10)
    yield case(QUICK_START, compile_time, REPO / "examples/quick_start.cpp")
    yield case(BASELINE, compile_time, None)


def in_memory(lab: Lab) -> dict[Row, Figures]:
    seconds = flags(seconds=SECONDS_PER_TOPOLOGY * lab.scale)
    lines = json_lines([lab.program("fulgur-bench"), "features", *seconds])
    return {Row("in memory", json.loads(line)["name"]): numbers(line) for line in lines}
