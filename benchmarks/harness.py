"""Calls Limber in a scratch folder, and prints figures beside their targets."""
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
PATIENCE_SECONDS = 60


class Failure(Exception):
    """A figure could not be taken."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise Failure(problem)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def wait_for(what: str, holds: Callable[[], bool], limber: subprocess.Popen[bytes]) -> None:
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        require(limber.poll() is None, f"limber exited {limber.returncode} before {what}")
        require(time.monotonic() < give_up, f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.002)


def find_limber() -> Path:
    name = os.environ.get("LIMBER") or str(BUILD / "bin" / "limber")
    found = shutil.which(name)
    if found is None:
        raise Failure(f"{name} is not a program; unset LIMBER and run scripts/bench to build one")
    return Path(found).resolve()


class Bench:
    """One benchmark's folder and figures. The user's own jobs and site file play no part."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.fell_short = False
        self.kind = "live"
        self._env = dict(os.environ, LIMBER_STATE=str(folder / "state"), XDG_CONFIG_HOME=str(folder))

    def limber(self, command: str, *arguments: str) -> Any:
        """Runs a command, which must succeed, and returns what it printed with --json."""
        words = [str(self.program), command, "--json", *arguments]
        result = subprocess.run(words, cwd=self.folder, env=self._env, capture_output=True, text=True)
        require(result.returncode == 0, f"limber {command} exited {result.returncode}: {result.stderr}")
        return json.loads(result.stdout)

    def measured(self, command: str, *arguments: str) -> tuple[Any, Usage]:
        """The same, with what the command itself took."""
        words = [str(self.program), command, "--json", *arguments]
        printed, log = self.folder / "limber.json", self.folder / "limber.log"
        began = time.perf_counter()
        with printed.open("w") as output, log.open("w") as errors:
            process = subprocess.Popen(words, cwd=self.folder, env=self._env, stdout=output, stderr=errors)
            _, status, resources = os.wait4(process.pid, 0)
        usage = Usage(time.perf_counter() - began, resources.ru_utime + resources.ru_stime, resources.ru_maxrss * 1024)
        process.returncode = os.waitstatus_to_exitcode(status)
        require(process.returncode == 0, f"limber {command} exited {process.returncode}: {log.read_text()}")
        return json.loads(printed.read_text()), usage

    @contextmanager
    def running(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        """Starts `limber run`, and on leaving cancels the job if it still runs."""
        words = [str(self.program), "run", "--quiet", *arguments]
        log = self.folder / "limber.log"
        with (
            log.open("w") as output,
            subprocess.Popen(words, cwd=self.folder, env=self._env, stdout=output, stderr=output) as process,
        ):
            try:
                yield process
            except Failure as failure:
                raise Failure(f"{failure}\n{log.read_text()}".rstrip()) from None
            finally:
                try:
                    if process.poll() is None:
                        self.limber("cancel")
                        process.wait(PATIENCE_SECONDS)
                finally:
                    process.kill()

    def write_yaml(self, name: str, value: object) -> None:
        """JSON is also YAML."""
        (self.folder / name).write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")

    def note(self, name: str, value: float) -> None:
        self._print(name, value, "")

    def at_most(self, name: str, value: float, target: float) -> None:
        self._judge(name, value, f"at most {target:g}", value <= target)

    def at_least(self, name: str, value: float, target: float) -> None:
        self._judge(name, value, f"at least {target:g}", value >= target)

    def _judge(self, name: str, value: float, target: str, holds: bool) -> None:
        self.fell_short |= not holds
        self._print(name, value, f"target {target:13} {'ok' if holds else 'SHORT'}")

    def _print(self, name: str, value: float, verdict: str) -> None:
        figure = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        print(f"  {name:52}{figure:>8}  {self.kind}  {verdict}".rstrip(), flush=True)
