"""Dask distributed: a scheduler process and two single-threaded workers."""
import subprocess

import distributed

from driver import COMMAND, measure

ADDRESS = "127.0.0.1:8786"
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def execute(command: str) -> None:
    subprocess.run([command], check=True)


def main() -> None:
    subprocess.Popen(["dask", "scheduler", "--port", "8786", *ON_LOOPBACK])
    for _ in range(2):
        subprocess.Popen(["dask", "worker", ADDRESS, "--nthreads", "1", "--no-nanny", *ON_LOOPBACK])
    client = distributed.Client(ADDRESS)
    client.wait_for_workers(2)

    def run(count: int) -> None:
        client.gather(client.map(execute, [COMMAND] * count, pure=False))

    measure(f"Dask {distributed.__version__}", run)


if __name__ == "__main__":
    main()
