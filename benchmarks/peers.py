"""The same processes under Limber and under its peers, each of which has a program in drivers/."""
import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import Bench, Failure, require
from live import PROCESSES, limber_seconds

DRIVERS = Path(__file__).resolve().parent / "drivers"
PEERS = ["parallel", "dask", "parsl", "taskvine"]
ROUNDS = 3
TIMEOUT_SECONDS = 900
HOW_TO_INSTALL = """PEER_ENV must name a Python environment with Dask, Parsl and TaskVine. To make one:
    micromamba create -y -p ~/limber-peers -c conda-forge python=3.11 distributed parsl ndcctools
    PEER_ENV=~/limber-peers scripts/bench peers"""


def isolated(command: list[str]) -> list[str]:
    """With only loopback nothing reaches the outside, and with its own process ids nothing outlives it."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    return [*unshare, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *command]


def run_peer(peer: str, programs: Path) -> tuple[str, float]:
    """Returns the peer's name and version, and its processes a second without start-up."""
    command = isolated([str(programs / "python"), str(DRIVERS / f"drive_{peer}.py"), str(PROCESSES)])
    with tempfile.TemporaryDirectory() as folder:
        env = dict(os.environ, HOME=folder, TMPDIR=folder, PATH=f"{programs}:{os.environ['PATH']}")
        try:
            run = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"{peer} did not end within {TIMEOUT_SECONDS} s") from None
        complaint = run.stderr.decode(errors="replace")[-2000:]
        require(run.returncode == 0, f"{peer} exited {run.returncode}:\n{complaint}")
        result = json.loads(Path(folder, "result.json").read_text())
    return result["name"], PROCESSES / result["seconds"]


def peers(bench: Bench) -> None:
    """5,000 processes two at a time, against GNU parallel, Dask, Parsl and TaskVine; needs PEER_ENV."""
    environment = os.environ.get("PEER_ENV", "")
    programs = Path(environment, "bin").absolute()
    require(environment != "" and (programs / "python").exists(), HOW_TO_INSTALL)

    ours: list[float] = []
    theirs: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        ours.append(PROCESSES / limber_seconds(bench, PROCESSES))
        for peer in PEERS:
            name, rate = run_peer(peer, programs)
            theirs.setdefault(name, []).append(rate)

    for name, rates in theirs.items():
        bench.note(f"{name}, a second without start-up", median(rates))
    bench.note("Limber, a second from start to exit", median(ours))
    fastest = max(median(rates) for rates in theirs.values())
    bench.at_least("Limber's rate over the fastest peer's", median(ours) / fastest, 3)
