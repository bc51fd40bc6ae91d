"""NEXMark's queries 5 and 8 beside Flink, and the cost of a tuple against its window's length."""

import sys
import tempfile
from collections.abc import Iterator
from functools import cached_property

from .. import builds
from ..commands import Command, RunError, figures, flags
from .cases import Case, case, warm_up
from .engines import Jvm
from .lab import Lab
from .results import Figures, Row
from .targets import Target

EVENTS, PARTITIONS = 20_000_000, 8
FLINK = Jvm("nexmark", {"tasks": 2})
# Query 8 has no use for bids, which are 92% of the events. So it also runs on a topic without them.
RACES = Q5, Q8, Q8_ALONE = "q5", "q8", "q8 without bids"
CLEAN, REJECTED = Row("after state", "clean"), Row("after state", "1% rejected")

# Two minutes of event time. Each pair is a short and a long window: length and slide in seconds.
TUPLES = 24_000_000
LENGTHS = {
    "10,000 keys, sliding": (10_000, (5, 1), (50, 1)),
    "10,000 keys, tumbling": (10_000, (60, 60), (3600, 3600)),
    "10 M keys, tumbling": (10_000_000, (60, 60), (3600, 3600)),
}


def length_row(work: str, window: tuple[int, int]) -> Row:
    return Row(work, f"{window[0]} s")


TARGETS = (
    *(Target(Row(q, "fulgur"), "records_per_s", "at least", 2, [Row(q, "flink")]) for q in RACES),
    Target(REJECTED, "records_per_s", "at least", 0.9, [CLEAN]),
    *(
        Target(
            length_row(work, long), "cpu_ns_per_record", "at most", 1.2, [length_row(work, short)]
        )
        for work, (_, short, long) in LENGTHS.items()
    ),
)


def checked(command: Command, checksum: float) -> Figures:
    found = figures(command)
    if (own := found.pop("checksum")) != checksum:
        raise RunError(f"the results' checksum is {own}, not {checksum}")
    return found


class Auctions:
    """One topic of events that both engines read, filled on first use."""

    def __init__(self, lab: Lab, *, has_bids: bool) -> None:
        self.lab = lab
        self.has_bids = has_bids
        self.events = max(100_000, lab.scaled(EVENTS if has_bids else EVENTS // 2))

    @cached_property
    def topic(self) -> str:
        return self.lab.cleanup.enter_context(self.lab.cluster.topics("events", PARTITIONS))[0]

    @cached_property
    def checksums(self) -> Figures:
        print(f"Writing {self.events:,} events", file=sys.stderr)
        return figures([*self._nexmark(run="produce"), *([] if self.has_bids else ["--no-bids"])])

    def on_fulgur(self, query: str, rejected: int = 0) -> Figures:
        cluster = self.lab.cluster
        with cluster.topics("dlq", 1) as [dlq]:
            group = cluster.new_name("group")
            command = self._nexmark(run=query, rejected=rejected, group=group, dlq=dlq)
            found = checked(command, self.checksums[query])
            if rejected and cluster.size([dlq]) == 0:
                raise RunError("the rejected results are not in the dead-letter topic")
        return found

    def on_flink(self, query: str) -> Figures:
        cluster = self.lab.cluster
        java = FLINK.in_memory(self.lab, query, events=self.events)
        with tempfile.TemporaryDirectory() as checkpoints:
            where = [cluster.address, self.topic, cluster.new_name("group"), checkpoints]
            return checked([*java, *where], self.checksums[query])

    def only_read(self, consumers: int) -> Figures:
        program = builds.native_peer("reading", "release")
        _ = self.checksums  # which fills the topic
        where = [self.lab.cluster.address, self.topic]
        return figures([program, *where, str(self.events), str(consumers)])

    def _nexmark(self, **options: object) -> Command:
        source = flags(brokers=self.lab.cluster.address, input=self.topic, events=self.events)
        return [self.lab.program("nexmark"), *source, *flags(**options)]


def in_memory(lab: Lab, keys: int, length: int, slide: int) -> Figures:
    tuples = lab.scaled(TUPLES)
    options = flags(run="memory", events=tuples, keys=keys, length=f"{length}s", slide=f"{slide}s")
    return checked([lab.program("nexmark"), *options], tuples * length // slide)


def cases(lab: Lab) -> Iterator[Case]:
    auctions, sellers = Auctions(lab, has_bids=True), Auctions(lab, has_bids=False)
    yield warm_up("q5", lambda: auctions.on_fulgur("q8"))
    for work, events, query in ((Q5, auctions, Q5), (Q8, auctions, Q8), (Q8_ALONE, sellers, Q8)):
        yield case(Row(work, "fulgur"), events.on_fulgur, query)
        yield case(Row(work, "flink"), events.on_flink, query)
    yield case(Row("only reading", "1 consumer"), auctions.only_read, 1)
    yield case(Row("only reading", "2 consumers"), auctions.only_read, 2)
    yield case(CLEAN, auctions.on_fulgur, "counts")
    yield case(REJECTED, auctions.on_fulgur, "counts", rejected=1)
    for work, (keys, *windows) in LENGTHS.items():
        for window in windows:
            yield case(length_row(work, window), in_memory, lab, keys, *window)
