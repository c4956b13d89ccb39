"""Shared by the peers' drivers, which take the number of processes and write result.json."""
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

COMMAND = "/bin/true"


def seconds_for(run: Callable[[int], None], count: int) -> float:
    began = time.perf_counter()
    run(count)
    return time.perf_counter() - began


def measure(name: str, run: Callable[[int], None], *, starts_each_time: bool = False) -> NoReturn:
    """`run(n)` runs COMMAND n times, two at a time. Its start-up is left out of the figure."""
    try:
        run(1)
        start_up = seconds_for(run, 1) if starts_each_time else 0
        seconds = seconds_for(run, int(sys.argv[1])) - start_up
        Path("result.json").write_text(json.dumps({"name": name, "seconds": seconds}))
    except Exception:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    # A peer's own teardown can be slow, or hang. The end of the namespace ends whatever is left.
    os._exit(0)
