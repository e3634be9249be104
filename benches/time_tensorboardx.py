"""Times tensorboardX for src/python.rs: `calls LOG_DIR TAG...` or `model LOG_DIR SIZE...`."""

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


def model(log_dir: str, sizes: list[int]) -> float:
    """Nanoseconds to log a histogram of a tensor of each size."""
    values = 0.02 * np.random.default_rng(0).standard_normal(sum(sizes), dtype=np.float32)
    tensors = np.split(values, np.cumsum(sizes)[:-1])
    with SummaryWriter(log_dir) as writer:
        start = perf_counter_ns()
        for index, tensor in enumerate(tensors):
            writer.add_histogram(f"tensor{index}", tensor, 0)
        return perf_counter_ns() - start


if __name__ == "__main__":
    job, root, *arguments = sys.argv[1:]
    if job == "model":
        print(model(root, [int(size) for size in arguments]))
    else:
        print(*scalars(f"{root}/scalars", arguments), histogram(f"{root}/histograms"))
