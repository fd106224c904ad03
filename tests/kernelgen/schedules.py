"""Schedules to try: random ones, and a few that between them make every choice."""

import random

# Awkward values too: those that the search would never propose must give the same bits.
GPU_CHOICES: dict[str, list[object]] = {
    "block": [1, 32, 33, 64, 96, 256],
    "blocks": [1, 2, 64],
    "registers": [32, 64, 255],
    "events": [1, 7, 64],
    "unroll": [1, 2, 3, 4],
    "accumulators": [1, 2, 4],
    "order": ["interleaved", "contiguous"],
    "width": [1, 2, 4],
    "prefetch": ["off", "on"],
    "transpose": ["off", "on"],
    "reads": ["plain", "read-only"],
    "combine": ["interleaved", "sequential", "unrolled", "shuffle", "atomics"],
    "finish": ["pass", "atomics", "last"],
    "atomics": [32, 64],
    "window": ["float", "integer"],
    "depth": [1, 2, 3],
    "checks": ["fill", "batch"],
    "bins": ["global", "block", "thread", "tiled", "packed"],
    "replicas": [1, 4, 64],
    "layout": ["rows", "cells", "tiles"],
    "refill": ["off", "half", "eighth"],
    "gather": ["off", "cuts", "loops", "nests"],
    "spread": ["off", "on"],
    "sort": ["off", "on"],
    "inline": [1, 2000],
}
CPU_CHOICES: dict[str, list[object]] = {
    "lanes": [1, 2, 4],
    "isa": ["portable", "avx2", "avx512"],
    "effort": [1, 2],
    "layout": ["rows", "cells", "tiles"],
    "refill": ["off", "half", "eighth"],
    "gather": ["off", "cuts", "loops", "nests"],
    "spread": ["off", "on"],
    "sort": ["off", "on"],
    "coalesce": ["off", "on"],
    "flatten": ["off", "on"],
    "prefetch": ["off", "on"],
    "transpose": ["off", "on"],
    "depth": [1, 2, 3],
    "inline": [1, 2000],
}


def spell(choices: dict[str, object]) -> str:
    return ",".join(f"{name}={value}" for name, value in choices.items())


def some_of(choices: dict[str, list[object]], rng: random.Random) -> dict[str, object]:
    """Leaves some choices to their defaults."""
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.7}


def random_for_gpu(seed: int) -> str:
    return spell(some_of(GPU_CHOICES, random.Random(seed))) or "default"


def covering_for_gpu(seed: int = 0) -> list[str]:
    """As few schedules as there can be in which every value of every choice appears."""
    rng = random.Random(seed)
    count = max(map(len, GPU_CHOICES.values()))
    columns = {name: rng.sample((v * count)[:count], count) for name, v in GPU_CHOICES.items()}
    return [spell({name: columns[name][row] for name in columns}) for row in range(count)]


def without_declined(schedule: str, message: str) -> str | None:
    """The schedule less the choice that a device has said it cannot make, if it has named one."""
    kept = [item for item in schedule.split(",") if f"{item} needs" not in message]
    return (",".join(kept) or "default") if len(kept) <= schedule.count(",") else None
