"""`limber simulate`: how fast it is, and how near it comes to a live run."""
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from harness import Bench, Usage, require

TASKS, WORKERS = 1_000_000, 10_000
# For the whole pool, at a minute a task.
BUSY_SECONDS = TASKS * 60 // WORKERS
ROUNDS = 3


def write_job(folder: Path, tasks: int) -> str:
    """Half of the tasks follow the other half one by one."""
    steps = {
        "dock": {"each": {"range": f"1-{tasks // 2}"}, "run": "dock {}", "estimate": "100s"},
        "score": {"after_each": "dock", "run": "score {}", "estimate": "20s"},
    }
    (folder / "job.yaml").write_text(json.dumps({"steps": steps}))
    return "job.yaml"


def write_record(folder: Path, tasks: int) -> str:
    """The same job in WfFormat. It is streamed, since a child's peak memory starts at its parent's."""
    random = Random(1)

    def pairs(entry: Callable[[str, int], object]) -> Iterator[str]:
        for number in range(tasks // 2):
            yield f"{',' if number else ''}{json.dumps(entry('dock', number))},{json.dumps(entry('score', number))}\n"

    def task(step: str, number: int) -> object:
        return {"id": f"{step}{number}", "name": step, "parents": [f"dock{number}"] if step == "score" else []}

    def run(step: str, number: int) -> object:
        seconds = (100 if step == "dock" else 20) * random.uniform(0.5, 1.5)
        return {"id": f"{step}{number}", "runtimeInSeconds": round(seconds, 3)}

    with (folder / "record.json").open("w") as file:
        file.write('{"schemaVersion": "1.5", "workflow": {"specification": {"tasks": [')
        file.writelines(pairs(task))
        file.write(']}, "execution": {"tasks": [')
        file.writelines(pairs(run))
        file.write("]}}}")
    return "record.json"


def write_log(folder: Path, tasks: int) -> str:
    """As much work in a batch log, arriving a little faster than the pool can do it."""
    random = Random(1)
    with (folder / "log.swf").open("w") as file:
        for number in range(tasks):
            submitted = number * (BUSY_SECONDS - 600) // tasks
            file.write(f"{number + 1} {submitted} -1 {random.randint(30, 90)} 1{' -1' * 13}\n")
    return "log.swf"


WORKLOADS = {"job file": write_job, "record": write_record, "log": write_log}
# Each with its limit in seconds. The deadline needs most of the pool.
SETTINGS: dict[str, tuple[list[str], int]] = {
    "queue": (["--policy", "queue"], 10),
    "auto": ([], 60),
    "auto, deadline": (["--deadline", f"{BUSY_SECONDS + 600}s"], 60),
}


def rehearse(bench: Bench, workload: str, tasks: int, options: list[str]) -> Usage:
    workers = tasks * WORKERS // TASKS
    pool = {"provider": "simulated", "cpus": 1, "price": 0.05, "boot": "60s", "max": workers}
    bench.write_yaml("site.yaml", {"pools": {"cloud": pool}})
    summary, usage = bench.measured("simulate", workload, "--site", "site.yaml", *options)
    require(summary["tasks"]["done"] == tasks, f"not all tasks were done: {summary}")
    require(summary["peak_workers"] >= 0.9 * workers, f"too few workers were used: {summary}")
    return usage


def simulate(bench: Bench) -> None:
    """A million tasks on 10,000 simulated workers, and a tenth of both."""
    bench.kind = "simulated"
    for kind, write in WORKLOADS.items():
        workload = write(bench.folder, TASKS // 10)
        tenths = {
            name: median(rehearse(bench, workload, TASKS // 10, options).cpu_seconds for _ in range(ROUNDS))
            for name, (options, _) in SETTINGS.items()
        }
        workload = write(bench.folder, TASKS)
        for name, (options, most_seconds) in SETTINGS.items():
            runs = [rehearse(bench, workload, TASKS, options) for _ in range(ROUNDS)]
            whole = sorted(runs, key=lambda run: run.cpu_seconds)[ROUNDS // 2]
            bench.at_most(f"{kind}, {name}: cpu seconds", whole.cpu_seconds, most_seconds)
            bench.at_most(f"{kind}, {name}: peak MiB", whole.peak_bytes / 2**20, 1024)
            bench.at_most(f"{kind}, {name}: time a task, over a tenth's", whole.cpu_seconds / tenths[name] / 10, 2)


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
