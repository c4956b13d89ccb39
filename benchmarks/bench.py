"""Measures Limber against its targets. Exits 1 if a figure falls short or cannot be taken."""
import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import deadlines
import live
import peers
import queued
import simulated
from harness import BUILD, Bench, Failure, find_limber, require


def engine(bench: Bench) -> None:
    """Time per task through the engine alone, for 100,000 tasks and for a million."""
    program = bench.program.with_name("engine_benchmark")
    require(program.exists(), f"there is no {program}; unset LIMBER to build it")
    status = subprocess.run([program], check=False).returncode
    require(status == 0, f"engine_benchmark exited {status}")


BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "speed": live.speed,
    "elastic": live.elastic,
    "crash": live.crash,
    "text": live.text,
    "queue": queued.queue,
    "engine": engine,
    "deadlines": deadlines.deadlines,
    "simulate": simulated.simulate,
    "fidelity": simulated.fidelity,
    "peers": peers.peers,
}


def chosen_names() -> list[str]:
    listing = "\n".join(f"  {name:10}{benchmark.__doc__}" for name, benchmark in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"benchmarks:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all but peers")
    names: list[str] = parser.parse_args().names
    for name in names:
        if name not in BENCHMARKS:
            parser.error(f'there is no benchmark "{name}"; use {", ".join(BENCHMARKS)}')
    return names or [name for name in BENCHMARKS if name != "peers"]


def passes(name: str) -> bool:
    print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
    # Not in /tmp, which may be in memory: the journal must pay for a real disk.
    BUILD.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        try:
            bench = Bench(find_limber(), Path(folder))
            BENCHMARKS[name](bench)
        except Failure as failure:
            print(f"  FAILED: {failure}", flush=True)
            return False
    return not bench.fell_short


def main() -> int:
    failed = [name for name in chosen_names() if not passes(name)]
    print(f"\nnot met: {', '.join(failed)}" if failed else "\nall targets met")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
