"""`limber simulate`: how fast it is, and how near it comes to a live run."""
from statistics import median
from typing import Any

from harness import Bench, Usage, require

TASKS, WORKERS = 1_000_000, 10_000
MOST_SECONDS = {"queue": 10, "auto": 60}
ROUNDS = 3


def rehearse(bench: Bench, policy: str, tasks: int, workers: int) -> Usage:
    """Half of the tasks follow the other half one by one, and the deadline needs most of the pool."""
    steps = {
        "dock": {"each": {"range": f"1-{tasks // 2}"}, "run": "dock {}", "estimate": "100s"},
        "score": {"after_each": "dock", "run": "score {}", "estimate": "20s"},
    }
    pool = {"provider": "simulated", "cpus": 1, "price": 0.05, "boot": "60s", "max": workers}
    bench.write_yaml("job.yaml", {"deadline": f"{tasks * 60 // workers + 600}s", "steps": steps})
    bench.write_yaml("site.yaml", {"pools": {"cloud": pool}})
    summary, usage = bench.measured("simulate", "job.yaml", "--site", "site.yaml", "--policy", policy)
    require(summary["tasks"]["done"] == tasks, f"not all tasks were done: {summary}")
    require(summary["peak_workers"] >= 0.9 * workers, f"too few workers were used: {summary}")
    return usage


def simulate(bench: Bench) -> None:
    """A million tasks on 10,000 simulated workers, and a tenth of both."""
    bench.kind = "simulated"
    for policy, most_seconds in MOST_SECONDS.items():
        tenth = median(rehearse(bench, policy, TASKS // 10, WORKERS // 10).seconds for _ in range(ROUNDS))
        whole = rehearse(bench, policy, TASKS, WORKERS)
        bench.at_most(f"{policy}: seconds to simulate", whole.seconds, most_seconds)
        bench.at_most(f"{policy}: peak memory, MiB", whole.peak_bytes / 2**20, 1024)
        bench.at_most(f"{policy}: time a task, over that at a tenth of the size", whole.seconds / tenth / 10, 2)


def sleeping(seconds: float, **keys: object) -> dict[str, object]:
    return {"run": f"sleep {seconds}", "estimate": f"{seconds}s", **keys}


def numbers(count: int) -> dict[str, str]:
    return {"range": f"1-{count}"}


JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "sweep": ("auto", {"deadline": "25s", "steps": {"sweep": sleeping(0.5, each=numbers(240))}}),
    "hourglass": (
        "auto",
        {
            "steps": {
                "wide": sleeping(1, each=numbers(96)),
                "narrow": sleeping(1, after=["wide"], each=numbers(8), max_parallel=1),
                "again": sleeping(0.5, after=["narrow"], each=numbers(96)),
            }
        },
    ),
    "pipeline": (
        "queue:idle=2s",
        {
            "steps": {
                "align": sleeping(1.5, each=numbers(60), cpus=2),
                "count": sleeping(0.5, after_each="align"),
                "merge": sleeping(3, after=["count"]),
            }
        },
    ),
}


def fidelity(bench: Bench) -> None:
    """Three jobs on a local pool with a boot time and a price: simulated first, then run."""
    pool = {"provider": "local", "cpus": 2, "price": 36, "boot": "2s", "max": 8}
    bench.write_yaml("site.yaml", {"pools": {"local": pool}})
    for name, (policy, job) in JOBS.items():
        bench.write_yaml(f"{name}.yaml", {"name": name, **job})
        arguments = (f"{name}.yaml", "--site", "site.yaml", "--policy", policy)
        simulated = bench.limber("simulate", *arguments)
        live = bench.limber("run", *arguments)
        for figure in ("seconds", "cost"):
            bench.kind = "simulated"
            bench.note(f"{name}: {figure}", simulated[figure])
            bench.kind = "live"
            bench.note(f"{name}: {figure}", live[figure])
            bench.at_most(f"{name}: {figure}, per cent apart", abs(simulated[figure] / live[figure] - 1) * 100, 10)
