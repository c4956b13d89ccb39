"""Parsl's HighThroughputExecutor with two workers, and its debug log off."""
import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import LocalProvider

from driver import COMMAND, measure


def command_line(command: str) -> str:
    return command


def main() -> None:
    # Without an address, Parsl asks outside hosts for one.
    executor = HighThroughputExecutor(
        address="127.0.0.1", max_workers_per_node=2, provider=LocalProvider(init_blocks=1)
    )
    config = parsl.Config(executors=[executor], strategy="none", usage_tracking=0, initialize_logging=False)
    parsl.load(config)
    execute = parsl.bash_app(command_line)

    def run(count: int) -> None:
        for future in [execute(COMMAND) for _ in range(count)]:
            future.result()

    measure(f"Parsl {parsl.__version__}", run)


if __name__ == "__main__":
    main()
