"""Measures latency from the input topic to the output topic, at a paced rate."""

import time

from .. import builds
from ..commands import flags, numbers
from ..orders import new_route
from ..process import Process
from .engines import Engine
from .lab import Lab
from .results import Figures

PARTITIONS = 2
SECONDS = 10  # in fewer, one pause of the broker is the slowest hundredth


def kafka_latency(lab: Lab, engine: Engine, rate: int, linger_ms: int | None = None) -> Figures:
    driver = builds.driver("latency")
    with (
        lab.cluster.topics("paced", PARTITIONS) as inputs,
        new_route(lab.cluster, inputs, PARTITIONS) as route,
        lab.start(engine.on_kafka(lab, route, linger_ms)) as process,
    ):
        start = time.monotonic()
        where = flags(brokers=route.brokers, input=inputs[0], output=route.output)
        pace = flags(rate=rate, warmup=engine.warmup_seconds, seconds=SECONDS)
        with Process([driver, *where, *pace], lab.out / "latency.log") as pacer:
            while (status := pacer.status()) is None:
                process.require_running()
                time.sleep(0.1)
        if status:
            raise pacer.error(f"ended with status {status}")
        percentiles = numbers(pacer.log.read_text().splitlines()[-1])
        cpu_percent = 100 * process.cpu_seconds() / (time.monotonic() - start)
        return percentiles | {"cpu_percent": cpu_percent, "offered_per_s": rate}
