"""Runs each program's tests without and with the layer, and prints a table.

Exits 1 if a test passes only without the layer, if the layer swaps under 95% of a program's shaders,
or if no test notices a planted fault.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
SLANGPY = Path(sysconfig.get_path("purelib"), "slangpy/tests")
# The files of slangpy's suite that run shaders, less those that need PyTorch or repeat one shader for every format.
SLANGPY_FILES = [
    "device/slang",
    *(f"device/test_{name}.py" for name in [
        "bindless", "blit", "buffer_cursor", "link_time", "parameter_block", "pipeline", "print",
        "shader_cursor", "type_conformance"]),
    *(f"slangpy_tests/test_{name}.py" for name in [
        "array", "call_groups", "custom_types", "differential_function_call", "generics", "grid", "instances",
        "pointers", "raytracing", "simple_function_call", "tensor", "tensor_with_grads", "transforms"]),
]
# Each program's arguments for pytest, and the tests that are enough to notice a planted fault.
PROGRAMS = {
    "slangpy": ([*(str(SLANGPY / name) for name in SLANGPY_FILES), "--device-types", "vulkan"], "test_uint64 or test_pipeline"),
    "ncnn": ([str(HERE / "check_ncnn.py")], "Softmax and fp32"),
    "iree": ([str(HERE / "check_iree.py")], "matmul"),
    "taichi": ([str(HERE / "check_taichi.py")], "test"),
    "wgpu": ([str(HERE / "check_wgpu.py")], "test"),
}


def passing(launcher: list[str], arguments: list[str]) -> tuple[set[str], int]:
    """The tests that pass, and how many ran."""
    environment = os.environ | {"MESA_SHADER_CACHE_DISABLE": "true", "TI_SKIP_VERSION_CHECK": "ON", "DO_NOT_TRACK": "1"}
    # ncnn would open this driver itself, past the loader and so past every layer.
    if driver := environment.pop("VK_DRIVER_FILES", None):
        environment["VK_ADD_DRIVER_FILES"] = driver
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        pytest = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", f"--junitxml={report}"]
        run = subprocess.run([*launcher, *pytest, *arguments], cwd=scratch, env=environment, check=False,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        if not report.exists():
            print(f"the tests ended with status {run.returncode}:\n{run.stdout[-2000:]}", file=sys.stderr)
            return set(), 0
        ran = [case for case in ElementTree.parse(report).iter("testcase") if case.find("skipped") is None]
    passed = [case for case in ran if case.find("failure") is None and case.find("error") is None]
    return {f"{case.get('classname')}::{case.get('name')}" for case in passed}, len(ran)


def compare(name: str, nacre: Path, results: Path) -> bool:
    arguments, telling = PROGRAMS[name]
    layer, log = [str(nacre), "layer"], results / f"{name}.tsv"
    log.write_text("")
    before, count = passing([], arguments)
    after, _ = passing([*layer, "--log", str(log), "--save", str(results / name), "--"], arguments)
    survivors, tried = passing([*layer, "--plant-fault", "--"], [*arguments, "-k", telling])
    lines = [line.split("\t") for line in log.read_text().splitlines()]
    swapped = sum(line[0] == "swapped" for line in lines)
    print(f"| {name} | {count} | {len(before)} | {len(after)} | {swapped} of {len(lines)} "
          f"| {tried - len(survivors)} of {tried} |", flush=True)
    for test in sorted(before - after):
        print(f"only without the layer: {test}", file=sys.stderr)
    for cause, times in Counter(line[-1] for line in lines if line[0] == "kept").most_common():
        print(f"kept {times}: {cause}", file=sys.stderr)
    return bool(before) and before <= after and swapped >= 0.95 * len(lines) > 0 and len(survivors) < tried


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=f"{', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--nacre", type=Path, default=HERE.parents[2] / "target/release/nacre",
                        help="the command, with the layer beside it")
    parser.add_argument("--results", type=Path, metavar="FOLDER", help="keep the logs and the programs' modules here")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"there is no program {unknown.pop()}")
    if not options.nacre.is_file():
        parser.error(f"{options.nacre} is not built")
    print("| Program | Tests | Pass without | Pass with | Shaders swapped | Fail with a planted fault |")
    print("|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        results = (options.results or Path(scratch)).resolve()
        results.mkdir(parents=True, exist_ok=True)
        outcomes = [compare(name, options.nacre.resolve(), results) for name in options.programs or PROGRAMS]
    return all(outcomes)


if __name__ == "__main__":
    sys.exit(not main())
