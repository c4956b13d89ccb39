"""GNU parallel, with no job log."""
import subprocess

from driver import COMMAND, measure


def run(count: int) -> None:
    subprocess.run(f"seq {count} | parallel -j2 {COMMAND}", shell=True, check=True)


if __name__ == "__main__":
    version = subprocess.check_output(["parallel", "--version"], text=True).splitlines()[0]
    measure(version, run, starts_each_time=True)
