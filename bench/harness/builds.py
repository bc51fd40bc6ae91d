"""Installs and builds each program on first use, so that a run pays only for what it needs."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .commands import REPO, Command, run

PEERS = REPO / "bench/peers"
DRIVERS = REPO / "bench/harness/drivers"
BUILT = REPO / "build/harness"


def packages_sh(function: str, *arguments: str | Path) -> str:
    """Calls a function of scripts/lib/packages.sh."""
    library = REPO / "scripts/lib/packages.sh"
    return run(["bash", "-c", '. "$0" && "$@"', library, function, *arguments], show_stderr=True)


@cache
def program(name: str, preset: str = "release") -> Path:
    """One of fulgur's own programs."""
    print(f"Building {name} ({preset})", file=sys.stderr)
    target = "fulgur-command" if name == "fulgur" else name
    run([REPO / "scripts/build", preset, target], show_stderr=True)
    return REPO / "build" / preset / "bin" / name


def make(target: Path, inputs: Iterable[Path], command: Command) -> Path:
    """Runs the command unless it has already made the target from these very inputs."""
    contents = b"".join(path.read_bytes() for path in sorted(inputs))
    digest = hashlib.sha256(contents + str(command).encode()).hexdigest()
    stamp = target.with_suffix(".stamp")
    if not (target.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"Building {target.relative_to(REPO)}", file=sys.stderr)
        BUILT.mkdir(parents=True, exist_ok=True)
        run(command)
        stamp.write_text(digest)
    return target


def compile_cpp(source: Path, name: str, *options: str) -> Path:
    packages_sh("need_packages", "g++", "librdkafka-dev")
    inputs = {source, *source.parent.glob("*.hpp"), PEERS / "native/client.hpp"}
    command: Command = ["c++", "-std=c++20", "-pthread", source, "-o", BUILT / name, *options]
    return make(BUILT / name, inputs, [*command, "-lrdkafka"])


@cache
def driver(name: str) -> Path:
    packages_sh("need_packages", "libfmt-dev", "libcli11-dev")
    return compile_cpp(DRIVERS / f"{name}.cpp", name, "-O1", "-lfmt")


@cache
def native_peer(name: str, preset: str) -> Path:
    packages_sh("need_packages", "libsimdjson-dev", "libmimalloc-dev")
    options = ["-O2", "-lsimdjson"]
    if name != "loop":  # a limit gets every advantage that fulgur's programs may have
        options += ["-Wl,--no-as-needed", "-lmimalloc"]
    if preset == "current":
        prefix = packages_sh("conda_env")
        options += [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    return compile_cpp(PEERS / f"native/{name}.cpp", f"{name}-{preset}", *options)


@cache
def jvm_peer(name: str) -> str:
    """The peer's class path."""
    jars = packages_sh("maven_jars", PEERS / name) + "/*"
    sources = sorted([*(PEERS / name).glob("*.java"), *(PEERS / "common").glob("*.java")])
    javac: Command = ["javac", "-proc:none", "-nowarn", "-cp", jars, "-d", BUILT / name, *sources]
    return f"{make(BUILT / name, sources, javac)}:{jars}"
