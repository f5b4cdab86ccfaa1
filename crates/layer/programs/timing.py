"""Measures what the layer does to the time that a program spends making pipelines.

Runs the program several times with every shader kept, and as often with them swapped. Each stage counts with its
least time, from the layer's log. The driver's own cache on disk is off.
"""

import argparse
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

# A stage's fields in the log, and how many equal stages came before it.
Key = tuple[tuple[str, ...], int]


def measure(command: list[str], options: list[str], program: list[str], least: dict[Key, tuple[int, int]]) -> None:
    with tempfile.NamedTemporaryFile("r") as log:
        subprocess.run([*command, "--log", log.name, *options, "--", *program], check=False, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, env=os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"})
        seen: Counter[tuple[str, ...]] = Counter()
        for fields in (line.split("\t") for line in log):
            stage, times = tuple(fields[1:5]), (int(fields[5]), int(fields[6]))
            seen[stage] += 1
            earlier = least.get((stage, seen[stage]), times)
            least[stage, seen[stage]] = min(earlier[0], times[0]), min(earlier[1], times[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nacre", default=str(Path(__file__).resolve().parents[3] / "target/release/nacre"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("program", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    kept: dict[Key, tuple[int, int]] = {}
    swapped: dict[Key, tuple[int, int]] = {}
    for _ in range(options.runs):
        measure([options.nacre, "layer"], ["--skip", "0-f"], options.program, kept)
        measure([options.nacre, "layer"], [], options.program, swapped)
    stages = kept.keys() & swapped.keys()
    if not stages:
        parser.exit(1, "the layer saw no shader\n")
    before = sum(kept[stage][1] for stage in stages) / 1000
    layer, after = (sum(swapped[stage][column] for stage in stages) / 1000 for column in (0, 1))
    print(f"{len(stages)} stages: the driver takes {before:.0f} ms for the originals, and {after:.0f} ms "
          f"({after / before:.2f}) for the swapped; the layer takes {layer:.0f} ms; in all {(after + layer) / before:.2f}")


if __name__ == "__main__":
    main()
