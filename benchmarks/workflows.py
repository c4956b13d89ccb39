"""Seeded workflows in the shapes that scientific ones take, as WfFormat records."""
import math
import random
from collections.abc import Callable, Iterable
from typing import Any


class Workflow:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        # Whole workflows range from seconds a task to many minutes.
        self.scale = math.exp(self.random.uniform(math.log(5), math.log(800)))
        self.steps: dict[str, tuple[float, float]] = {}
        self.seconds: dict[str, float] = {}
        self.parents: dict[str, list[str]] = {}

    def task(self, step: str, share: float, parents: Iterable[str] = ()) -> str:
        """A step's tasks last about `share` of the workflow's scale, give or take a factor of two."""
        if step not in self.steps:
            level = self.scale * share * self.random.lognormvariate(0, 0.7)
            self.steps[step] = level, self.random.choice((0.05, 0.15, 0.3, 0.6))
        level, spread = self.steps[step]
        name = f"{step}_ID{len(self.seconds):07}"
        self.seconds[name] = round(level * self.random.lognormvariate(0, spread), 3)
        self.parents[name] = list(parents)
        return name

    def many(self, least: int, most: int) -> range:
        return range(self.random.randint(least, most))

    def record(self) -> dict[str, Any]:
        tasks = [{"id": task, "name": task, "parents": parents} for task, parents in self.parents.items()]
        times = [{"id": task, "runtimeInSeconds": seconds} for task, seconds in self.seconds.items()]
        workflow = {"specification": {"tasks": tasks}, "execution": {"tasks": times}}
        return {"name": "generated", "schemaVersion": "1.5", "workflow": workflow}


def scatter(flow: Workflow) -> None:
    split = flow.task("split", 0.2)
    flow.task("join", 0.1, [flow.task("align", 1, [split]) for _ in flow.many(40, 600)])


def pipelines(flow: Workflow) -> None:
    index = flow.task("index", 0.3)
    ends = []
    for _ in flow.many(10, 80):
        task = index
        for step, share in (("trim", 0.2), ("map", 1), ("sort", 0.1), ("call", 0.7)):
            task = flow.task(step, share, [task])
        ends.append(task)
    flow.task("merge", 1, ends)


def hourglass(flow: Workflow) -> None:
    fit = flow.task("fit", 0.5, [flow.task("search", 1) for _ in flow.many(30, 200)])
    flow.task("report", 0.05, [flow.task("refine", 0.8, [fit]) for _ in flow.many(30, 200)])


def fans(flow: Workflow) -> None:
    """A few long tasks, each with many short ones behind it."""
    peaks = []
    for _ in flow.many(2, 8):
        source = flow.task("extract", 1)
        peaks += [flow.task("peak", 0.02, [flow.task("synthesise", 0.3, [source])]) for _ in flow.many(20, 60)]
    flow.task("pack", 0.05, peaks)


def ensemble(flow: Workflow) -> None:
    summaries = []
    for _ in flow.many(3, 10):
        runs = [flow.task("vary", 1, [flow.task("baseline", 1)]) for _ in flow.many(8, 24)]
        summaries.append(flow.task("summarise", 0.1, runs))
    flow.task("plot", 1, summaries)


def layers(flow: Workflow) -> None:
    """Each task waits for a few, picked at random, of the layer before."""
    before: list[str] = []
    for layer in flow.many(4, 9):
        share = flow.random.choice((0.03, 0.2, 1))
        before = [
            flow.task(f"layer{layer}", share, flow.random.sample(before, min(len(before), 3)))
            for _ in range(flow.random.choice((1, 5, 30, 100)))
        ]


def sweep(flow: Workflow) -> None:
    """A list of short commands."""
    flow.task("collect", 0.02, [flow.task("command", 0.1) for _ in flow.many(200, 900)])


def neighbours(flow: Workflow) -> None:
    """Pieces are worked on, compared in pairs, and corrected by one fit over all pairs."""
    pieces = [flow.task("project", 0.5) for _ in flow.many(15, 120)]
    pairs = [flow.task("compare", 0.02, flow.random.sample(pieces, 2)) for _ in range(3 * len(pieces))]
    fit = flow.task("fit", 0.1, pairs)
    flow.task("assemble", 0.1, [flow.task("correct", 0.05, [fit, piece]) for piece in pieces])


SHAPES: list[Callable[[Workflow], None]] = [scatter, pipelines, hourglass, fans, ensemble, layers, sweep, neighbours]


def generate(each: int, seed: int) -> list[Workflow]:
    """So many of every shape."""
    flows = []
    for shape in SHAPES:
        for number in range(1, each + 1):
            flows.append(Workflow(f"{shape.__name__}-{number} {seed}"))
            shape(flows[-1])
    return flows
