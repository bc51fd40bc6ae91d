"""Repeats cases in interleaved rounds, so that a slow spell of the machine hits all alike."""

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ParamSpec

from confluent_kafka import KafkaException

from ..commands import RunError
from .results import HEADINGS, Figures, Results, Row, short

Arguments = ParamSpec("Arguments")

WARM_UP = "warm-up"


@dataclass(frozen=True)
class Case:
    row: Row
    measure: Callable[[], dict[Row, Figures]]  # a program may report several rows


def case(
    row: Row,
    measure: Callable[Arguments, Figures],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Case:
    return Case(row, lambda: {row: measure(*args, **kwargs)})


def warm_up(work: str, run: Callable[[], object]) -> Case:
    """An unrated run: the broker is slow after a pause, and each round begins with one engine."""

    def measure() -> dict[Row, Figures]:
        run()
        return {}

    return Case(Row(work, WARM_UP), measure)


def in_turns(cases: Sequence[Case], rounds: int) -> Iterator[Case]:
    """Shuffles a work's rows, so that none keeps following the same one.

    The first round is left as it is, since it gives the tables and plots their order.
    """
    chance = random.Random(0)
    for number in range(rounds):
        for _, rows in groupby(cases, lambda one: (one.row.work, one.row.name == WARM_UP)):
            line = list(rows)
            if number:
                chance.shuffle(line)
            yield from line


def run_rounds(cases: Sequence[Case], rounds: int, results: Results) -> None:
    """A failed case is noted and dropped, and the others go on."""
    start, failed = time.monotonic(), set()
    for step, current in enumerate(in_turns(cases, rounds), 1):
        if current in failed:
            continue
        try:
            lines = []
            for row, figures in current.measure().items():
                results.runs.setdefault(row, []).append(figures)
                shown = (f"{short(figures[k])} {HEADINGS[k]}" for k in HEADINGS if k in figures)
                lines.append(f"{row}: {', '.join(shown)}")
        except (RunError, KafkaException) as error:
            failed.add(current)
            lines = [f"{current.row} FAILED: {error}"]
            results.failures += lines
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        for line in lines:
            print(f"[{step}/{len(cases) * rounds} {minutes}:{seconds:02}] {line}", file=sys.stderr)
