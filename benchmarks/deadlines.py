"""What meeting a deadline costs under `auto`, `queue` and the best fixed pool."""
import json
import math
import os
import random
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import workflows
from harness import Bench, require

CPUS, MOST_WORKERS = 4, 128
SLACKS = (1.5, 2, 4)


@dataclass(frozen=True)
class Outcome:
    billed_seconds: float
    seconds: float


def records() -> list[dict[str, Any]]:
    if folder := os.environ.get("WORKFLOWS"):
        found = [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*.json"))]
        require(bool(found), f"WORKFLOWS is {folder}, which holds no .json file")
        return found
    return [flow.record() for flow in workflows.generate(each=3, seed=100)]


def chain_and_work(record: dict[str, Any]) -> tuple[float, float]:
    """The critical path, and all the work in worker-seconds."""
    seconds = {task["id"]: task["runtimeInSeconds"] for task in record["workflow"]["execution"]["tasks"]}
    parents = {task["id"]: task["parents"] for task in record["workflow"]["specification"]["tasks"]}
    ends: dict[str, float] = {}
    for task in TopologicalSorter(parents).static_order():
        ends[task] = seconds[task] + max((ends[parent] for parent in parents[task]), default=0)
    return max(ends.values()), sum(seconds.values()) / CPUS


def write_runs(bench: Bench, record: dict[str, Any]) -> None:
    """The record, and an earlier run of it in which each task's time is about 10% off."""
    bench.write_yaml("workflow.json", record)
    noise = random.Random(1)
    for task in record["workflow"]["execution"]["tasks"]:
        task["runtimeInSeconds"] = round(task["runtimeInSeconds"] * noise.lognormvariate(0, 0.1), 3)
    bench.write_yaml("earlier.json", record)


def rehearse(bench: Bench, *options: str) -> Outcome:
    summary = bench.limber("simulate", "workflow.json", "--site", "site.yaml", *options)
    return Outcome(summary["cost"], summary["seconds"])


def deadlines(bench: Bench) -> None:
    """Cost over a lower bound, with 1.5, 2 and 4 times the least possible time allowed."""
    bench.kind = "simulated"
    boot, billing = int(os.environ.get("BOOT", 60)), int(os.environ.get("BILLING", 1))
    # At this price, cost is billed seconds.
    pool = {"provider": "simulated", "cpus": CPUS, "price": 3600, "max": MOST_WORKERS}
    pool.update(boot=boot, billing=billing, min_billed=60)
    bench.write_yaml("site.yaml", {"pools": {"cloud": pool}})

    results: dict[str, list[tuple[float, bool]]] = {}
    for record in records():
        chain, work = chain_and_work(record)
        write_runs(bench, record)
        queue = rehearse(bench, "--policy", "queue")
        fixed = [rehearse(bench, "--policy", f"fixed:{size}") for size in range(1, MOST_WORKERS + 1)]
        for slack in SLACKS:
            deadline = math.ceil(slack * (chain + boot))
            bound = max(work, chain) + boot * math.ceil(work / (deadline - boot))
            outcomes = {
                "auto, rerun": rehearse(bench, "--deadline", str(deadline), "--earlier", "earlier.json"),
                "auto, first run": rehearse(bench, "--deadline", str(deadline)),
                "queue": queue,
                "fixed, sized with hindsight": min(fixed, key=lambda run: (run.seconds > deadline, run.billed_seconds)),
            }
            for name, outcome in outcomes.items():
                results.setdefault(name, []).append((outcome.billed_seconds / bound, outcome.seconds <= deadline))

    cost = {name: geometric_mean(ratio for ratio, _ in runs) for name, runs in results.items()}
    met = {name: 100 * sum(is_met for _, is_met in runs) / len(runs) for name, runs in results.items()}
    for name in results:
        bench.note(f"{name}: cost over the bound", cost[name])
    bench.at_least("auto, rerun: per cent of deadlines met", met["auto, rerun"], 100)
    bench.at_least("auto, first run: per cent of deadlines met", met["auto, first run"], 94)
    bench.note("queue: per cent of deadlines met", met["queue"])
    bench.at_most("auto, rerun: cost over that of the fixed pool", cost["auto, rerun"] / cost["fixed, sized with hindsight"], 1)
    bench.at_most("auto, first run: cost over that of queue", cost["auto, first run"] / cost["queue"], 1)
