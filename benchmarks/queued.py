"""What a long queue costs the coordinator, in memory and in time to the first task."""
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, require, wait_for

MANY, FEW = 1_000_000, 10
# The first two tasks hold both slots, so the rest stay queued.
COMMAND = ["sh", "-c", ": > started; exec sleep 300", "sh", "{}"]


@dataclass(frozen=True)
class Source:
    arguments: list[str]
    count: int
    text_bytes: int


@dataclass(frozen=True)
class Usage:
    first_task_seconds: float
    peak_bytes: int
    steady_bytes: int


def file_of_paths(bench: Bench, count: int) -> Source:
    file = bench.folder / "items.txt"
    with file.open("w") as lines:
        for n in range(count):
            lines.write(f"/data/screening/tranche-{n // 1000:03}/ligand-{n * 7919 % 10**9:09}.pdbqt\n")
    return Source(["--each-line", file.name], count, text_bytes=file.stat().st_size - count)


def array(_: Bench, count: int) -> Source:
    return Source(["--array", f"1-{count}"], count, text_bytes=0)


def status_bytes(pid: int, field: str) -> int:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024


def is_idle(pid: int) -> bool:
    """Watches for a second, and allows two clock ticks of CPU time."""

    def ticks() -> int:
        after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        user, system = after_name[11:13]
        return int(user) + int(system)

    before = ticks()
    time.sleep(1)
    return ticks() - before <= 2


def measure(bench: Bench, source: Source) -> Usage:
    started = bench.folder / "started"
    started.unlink(missing_ok=True)
    began = time.perf_counter()
    with bench.running("-j", "2", *source.arguments, "--", *COMMAND) as limber:
        wait_for("the first task", started.exists, limber)
        seconds = time.perf_counter() - began
        wait_for("the coordinator to be idle", lambda: is_idle(limber.pid), limber)
        tasks = bench.limber("status")["tasks"]
        require(tasks["waiting"] + tasks["running"] == source.count, f"not all items are queued: {tasks}")
        return Usage(seconds, status_bytes(limber.pid, "VmHWM"), status_bytes(limber.pid, "VmRSS"))


def queue(bench: Bench) -> None:
    """A million queued items against ten: resident bytes an item, beyond its own text."""
    for name, make in (("file of paths", file_of_paths), ("--array", array)):
        few = measure(bench, make(bench, FEW))
        source = make(bench, MANY)
        many = measure(bench, source)
        for kind, growth in (
            ("peak", many.peak_bytes - few.peak_bytes),
            ("steady", many.steady_bytes - few.steady_bytes),
        ):
            bench.at_most(f"{name}: {kind} bytes an item", (growth - source.text_bytes) / MANY, 200)
        bench.at_most(f"{name}: seconds to the first task", many.first_task_seconds, 1)
