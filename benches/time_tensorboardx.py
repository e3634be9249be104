"""Times tensorboardX for src/python.rs: time_tensorboardx.py LOG_DIR TAG..."""

import sys
from time import perf_counter_ns

import numpy as np
from tensorboardX import SummaryWriter

STEPS = 25_000
VALUES = 10_000_000


def scalars(log_dir: str, tags: list[str]) -> tuple[float, float]:
    """Nanoseconds a scalar in the caller, and through to the file."""
    writer = SummaryWriter(log_dir)
    start = perf_counter_ns()
    for step in range(STEPS):
        for tag in tags:
            writer.add_scalar(tag, float(step), step)
    returned = perf_counter_ns()
    writer.close()
    count = STEPS * len(tags)
    return (returned - start) / count, (perf_counter_ns() - start) / count


def histogram(log_dir: str) -> float:
    """Nanoseconds a value, as the median of five calls."""
    values = np.random.default_rng(0).standard_normal(VALUES, dtype=np.float32)
    times = []
    with SummaryWriter(log_dir) as writer:
        for step in range(5):
            start = perf_counter_ns()
            writer.add_histogram("w", values, step)
            times.append(perf_counter_ns() - start)
    return float(np.median(times)) / VALUES


if __name__ == "__main__":
    root, *tag_names = sys.argv[1:]
    print(*scalars(f"{root}/scalars", tag_names), histogram(f"{root}/histograms"))
