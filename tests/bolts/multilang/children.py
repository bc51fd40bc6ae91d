"""The pystorm components of the tests: children.py CLASS [ARGUMENT ...]."""
# ruff: noqa: ANN001, ANN201, ARG002

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from pystorm import BatchingBolt, Bolt, ReliableSpout, Spout

ARGUMENTS = sys.argv[2:]


class Echo(Bolt):
    """Emits each tuple's values, having waited for the task ids."""

    def process(self, tup):
        assert self.emit(list(tup.values), need_task_ids=True) == []


class Describe(Bolt):
    """Emits whatever the tuple's text asks about."""

    def process(self, tup):
        facts = {
            "arguments": ARGUMENTS,
            "conf": self.storm_conf,
            "environment": os.environ["GREETING"],
            "directory": str(Path.cwd()),
            "place": [self.component_name, self.task_id, tup.component, tup.stream, tup.task],
            "values": tup.values._asdict(),
            "descriptors": [fd for fd in range(1024) if os.path.lexists(f"/proc/self/fd/{fd}")],
        }
        self.emit([json.dumps(facts[tup.values.text], ensure_ascii=False)])


def tasks_of(component, context):
    return sorted(int(task) for task, of in context["task->component"].items() if of == component)


class Dealer(Bolt):
    """Sends each number to the task of "hands" that is its remainder."""

    def process(self, tup):
        tasks = tasks_of("hands", self.context)
        task = tasks[int(tup.values[0]) % len(tasks)]
        self.emit([tup.values[0]], stream="dealt", direct_task=task)


class DealingSpout(Spout):
    """Deals the numbers to 30 in the same way, and tracks the even ones."""

    count = 0

    def next_tuple(self):
        if self.count < 30:
            tasks, n = tasks_of("hands", self.context), self.count
            self.count += 1
            tup_id = None if n % 2 else str(n)
            self.emit([str(n)], tup_id=tup_id, stream="dealt", direct_task=tasks[n % len(tasks)])


class Batches(BatchingBolt):
    """Emits the size of each batch, once it has 250 tuples."""

    def process_tick(self, tick_tup):
        if len(self._batches[None]) == 250:
            super().process_tick(tick_tup)

    def process_batch(self, key, tups):
        self.emit([str(len(tups))])


class Moody(Bolt):
    """Echoes a text, unless that names something else to do."""

    def process(self, tup):
        verb, _, rest = tup.values[0].partition(":")
        if verb == "fail":
            self.fail(tup)
        elif verb == "raise":
            raise ValueError("no good")
        elif verb == "exit":
            print("last words", file=sys.stderr, flush=True)
            os._exit(3)
        elif verb == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        elif verb == "hang":
            time.sleep(600)
        elif verb == "nap":
            time.sleep(0.1)
        elif verb == "write":
            os.write(1, rest.replace("ID", tup.id).encode())
        elif verb == "flood":
            while True:
                os.write(int(rest[0]), rest[1:].encode() * 100)
        elif verb == "chatter":
            os.write(2, b"\x1b[31mred \xff\n")
            self.log("two\nlines", level="warn")
            self.report_metric("seen", 1)
        elif verb == "family":
            grandchild = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            self.emit([str(os.getpid())])
            self.emit([str(grandchild.pid)])
        else:
            self.emit([tup.values[0]])


class Deaf(Bolt):
    """Leaves a pid file, closes its input and stays."""

    def initialize(self, conf, context):
        os.close(0)
        Path(ARGUMENTS[0]).write_text(f"{os.getpid()}\n")
        time.sleep(600)


class Counter(Spout):
    """Emits 300 texts with ids of three JSON types, and logs what it hears."""

    count = 0

    def next_tuple(self):
        if self.count < 300:
            n = self.count
            self.count += 1
            self.emit([str(n)], tup_id=[n, str(n), {"n": n}][n % 3], need_task_ids=n % 2 == 0)

    def activate(self):
        self.log("heard activate")
        self.emit(["untracked"])

    def deactivate(self):
        self.log("heard deactivate")

    def ack(self, tup_id):
        self.log(f"heard ack {json.dumps(tup_id)}.")

    def fail(self, tup_id):
        self.log(f"heard fail {json.dumps(tup_id)}.")


class Mortal(ReliableSpout):
    """Emits its pid, and once that is acked does as its argument says."""

    sent = False

    def next_tuple(self):
        if not self.sent:
            self.sent = True
            self.emit([str(os.getpid())], tup_id=1)

    def ack(self, tup_id):
        if ARGUMENTS == ["hang"]:
            time.sleep(600)
        if ARGUMENTS == ["babble"]:
            self.send_message({"command": "dance"})
        raise RuntimeError("mortal")


globals()[sys.argv[1]]().run()
