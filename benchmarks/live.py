"""Real processes on a local pool: their rate, the pool's size, a crash, and awkward items."""
import json
import subprocess
from statistics import median

from harness import Bench, require, timed, wait_for

PROCESSES = 5000
ROUNDS = 5


def limber_seconds(bench: Bench, count: int) -> float:
    """From start to exit, for that many processes that do nothing, two at a time."""

    def run() -> None:
        summary = bench.limber("run", "-j", "2", "--array", f"1-{count}", "--", "/bin/true", "{}")
        require(summary["tasks"]["done"] == count, f"not all tasks were done: {summary}")

    return timed(run)


def xargs_seconds(count: int) -> float:
    return timed(lambda: subprocess.run(f"seq {count} | xargs -P2 -n1 /bin/true", shell=True, check=True))


def speed(bench: Bench) -> None:
    """5,000 processes two at a time, journal on, against xargs, which records nothing."""
    rounds = [(xargs_seconds(PROCESSES), limber_seconds(bench, PROCESSES)) for _ in range(ROUNDS)]
    bench.note("xargs, processes a second", PROCESSES / median(xargs for xargs, _ in rounds))
    bench.note("Limber, processes a second", PROCESSES / median(limber for _, limber in rounds))
    ratio = median(xargs / limber for xargs, limber in rounds)
    bench.at_least("Limber's rate over that of xargs", ratio, 0.9)
    one_task = median(limber_seconds(bench, 1) for _ in range(ROUNDS))
    bench.at_most("one task, start to exit, seconds", one_task, 0.1)


def elastic(bench: Bench) -> None:
    """64 tasks of 1 s, then one of 8 s, then 32 of 1 s, on up to 16 workers."""
    ideal_seconds, useful_seconds = 64 / 16 + 8 + 32 / 16, 64 + 8 + 32
    steps = {
        "wide": {"each": {"range": "1-64"}, "run": "sleep 1"},
        "narrow": {"after": ["wide"], "run": "sleep 8"},
        "again": {"after": ["narrow"], "each": {"range": "1-32"}, "run": "sleep 1"},
    }
    pool = {"provider": "local", "cpus": 1, "price": 1, "max": 16}
    bench.write_yaml("job.yaml", {"steps": steps})
    bench.write_yaml("site.yaml", {"pools": {"local": pool}})
    seconds = timed(lambda: bench.limber("run", "job.yaml", "--site", "site.yaml", "--trace", "trace.jsonl"))

    trace = [json.loads(line) for line in (bench.folder / "trace.jsonl").read_text().splitlines()]
    requested = [event["t"] for event in trace if event["event"] == "worker_requested"]
    released = [event["t"] for event in trace if event["event"] == "worker_released"]
    require(len(requested) == len(released), "a worker was never released")
    held = sum(released) - sum(requested)
    require(
        seconds >= ideal_seconds and held >= useful_seconds,
        f"{seconds:.1f} s and {held:.0f} worker-seconds are better than is possible",
    )
    bench.at_most(f"time over the ideal {ideal_seconds:g} s", seconds / ideal_seconds, 1.1)
    bench.at_most(f"worker-seconds held over the useful {useful_seconds}", held / useful_seconds, 1.15)


def crash(bench: Bench) -> None:
    """kill -9 after 10 of 40 tasks, then resume: only the two that were running may repeat."""
    count, log = 40, bench.folder / "finished"
    log.touch()
    with bench.running("-j", "2", "--array", f"1-{count}", "--", "sleep 0.25; echo {} >> finished") as limber:
        wait_for("the tenth task's end", lambda: len(log.read_text().split()) >= 10, limber)
        limber.kill()
        limber.wait()
    summary = bench.limber("resume")
    require(summary["tasks"]["done"] == count, f"not all tasks were done after the resume: {summary}")
    finished = log.read_text().split()
    bench.at_most("tasks missing", count - len(set(finished)), 0)
    bench.at_most("tasks repeated", len(finished) - len(set(finished)), 2)


def text(bench: Bench) -> None:
    """Awkward items must reach the program unchanged, however the placeholder is quoted."""
    items = ["two words", "it's", 'say "hi"', "$(touch made)", "`touch made`", "a;touch made", "*", "-n"]
    items += ["back\\slash", "{}", "{#}", "$HOME", "caf\u00e9 \u65e5\u672c", "line\nbreak"]
    forms = ["{}", '"{}"', "'{}'"]
    changed = 0
    for form in forms:
        step = {"each": items, "run": f"printf %s {form} > out{{#}}"}
        bench.write_yaml("job.yaml", {"steps": {"print": step}})
        bench.limber("run", "job.yaml")
        for number, item in enumerate(items, 1):
            output = bench.folder / f"out{number}"
            changed += output.read_bytes() != item.encode()
            output.unlink()
    require(not (bench.folder / "made").exists(), "an item was run as a command")
    bench.at_most(f"items changed, of {len(items) * len(forms)}", changed, 0)
