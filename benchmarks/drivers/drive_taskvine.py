"""TaskVine: a manager in this process and two one-core workers."""
import os
import subprocess
import time

# Keeps any catalog update on loopback.
os.environ["CATALOG_HOST"] = "127.0.0.1:9097"

import ndcctools.taskvine as vine

from driver import COMMAND, measure

PORT = 9123


def main() -> None:
    manager = vine.Manager(PORT)  # Unnamed, so never advertised.
    # The manager exports its port; workers that inherit it try to listen there, and die.
    del os.environ["TCP_LOW_PORT"], os.environ["TCP_HIGH_PORT"]
    for _ in range(2):
        subprocess.Popen(["vine_worker", "--cores", "1", "127.0.0.1", str(PORT)])
    # The manager talks to workers only inside wait().
    while manager.stats.workers_connected < 2:
        manager.wait(1)
        time.sleep(0.01)

    def run(count: int) -> None:
        for _ in range(count):
            task = vine.Task(COMMAND)
            task.set_cores(1)
            manager.submit(task)
        while not manager.empty():
            if (task := manager.wait(5)) and not task.successful():
                raise RuntimeError(f"a task failed: {task.result}")

    measure(f"TaskVine {vine.__version__}", run)


if __name__ == "__main__":
    main()
