"""Programs that IREE compiles for Vulkan, against NumPy. Its SPIR-V comes from MLIR."""

# mypy: disable-error-code="import-not-found, import-untyped"

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from iree import compiler

Case = tuple[list[str], str, str, Callable[..., np.ndarray]]
TYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i8": np.int8, "i64": np.int64}


def filled(result: str) -> str:
    """Defines %zero, a tensor of zeroes."""
    return f"%zero = arith.constant dense<{'0' if 'xi' in result else '0.0'}> : tensor<{result}>\n"


def named(operation: str, first: str, second: str, result: str, expected: Callable[..., np.ndarray]) -> Case:
    code = f"%r = linalg.{operation} ins(%a0, %a1 : tensor<{first}>, tensor<{second}>) outs(%zero : tensor<{result}>)"
    return [first, second], result, f"{filled(result)}{code} -> tensor<{result}>", expected


def each(operation: str, shape: str, count: int, expected: Callable[..., np.ndarray]) -> Case:
    operands = ", ".join(f"%a{index}" for index in range(count))
    return [shape] * count, shape, f"%r = {operation} {operands} : tensor<{shape}>", expected


def reduction(operation: str, shape: str, axis: int, result: str, expected: Callable[..., np.ndarray]) -> Case:
    code = f"%r = linalg.reduce {{ {operation} }} ins(%a0 : tensor<{shape}>) outs(%zero : tensor<{result}>)"
    return [shape], result, f"{filled(result)}{code} dimensions = [{axis}]", expected


def convolve(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(image, kernel.shape[:2], axis=(1, 2))
    return np.einsum("nhwcyx,yxcf->nhwf", windows, kernel)


CASES: dict[str, Case] = {
    "matmul": named("matmul", "64x48xf32", "48x32xf32", "64x32xf32", np.matmul),
    "matmul_odd": named("matmul", "17x23xf32", "23x9xf32", "17x9xf32", np.matmul),
    "matmul_half": named("matmul", "32x16xf16", "16x32xf16", "32x32xf16", np.matmul),
    "matmul_bytes": named("matmul", "32x24xi8", "24x16xi8", "32x16xi32", lambda a, b: a.astype(np.int32) @ b),
    "matmul_batch": named("batch_matmul", "3x16x8xf32", "3x8x24xf32", "3x16x24xf32", np.matmul),
    "matvec": named("matvec", "40x256xf32", "256xf32", "40xf32", np.matmul),
    "convolution": named("conv_2d_nhwc_hwcf", "1x10x10x4xf32", "3x3x4x8xf32", "1x8x8x8xf32", convolve),
    "sum_rows": reduction("arith.addf", "12x512xf32", 1, "12xf32", lambda a: a.sum(1)),
    "sum_columns": reduction("arith.addi", "33x20xi32", 0, "20xi32", lambda a: a.sum(0)),
    "maximum": reduction("arith.maximumf", "7x100xf32", 1, "7xf32", lambda a: a.max(1)),
    "transpose": (["19x32xf32"], "32x19xf32",
                  filled("32x19xf32") + "%r = linalg.transpose ins(%a0 : tensor<19x32xf32>) "
                  "outs(%zero : tensor<32x19xf32>) permutation = [1, 0]", np.transpose),
    "tanh": each("math.tanh", "333xf32", 1, np.tanh),
    "exp": each("math.exp", "5x64xf32", 1, np.exp),
    "atan2": each("math.atan2", "129xf32", 2, np.arctan2),
    "floor_division": each("arith.floordivsi", "257xi32", 2, np.floor_divide),
    "remainder": each("arith.remsi", "257xi32", 2, np.fmod),
    "bytes": each("arith.muli", "132xi8", 2, np.multiply),
    "wide": each("arith.muli", "70xi64", 2, np.multiply),
}


def random_tensor(random: np.random.Generator, tensor: str) -> np.ndarray:
    *sizes, element = tensor.split("x")
    shape = [int(size) for size in sizes]
    # Odd integers, so that none is a divisor of zero.
    values = random.integers(-100, 100, shape) | 1 if element[0] == "i" else random.uniform(-2, 2, shape)
    return values.astype(TYPES[element])


# The first target has only 32-bit numbers. The second has all sizes, but takes a subgroup to be wider than lavapipe's.
TARGETS = {"vp_android_baseline_2022": ["matmul_half", "matmul_bytes"], "valhall4": ["matvec", "sum_rows"]}


@pytest.mark.parametrize(
    ("name", "target"), [(name, target) for target, unfit in TARGETS.items() for name in CASES if name not in unfit])
def test_program(tmp_path: Path, name: str, target: str) -> None:
    inputs, result, code, expected = CASES[name]
    parameters = ", ".join(f"%a{index}: tensor<{tensor}>" for index, tensor in enumerate(inputs))
    source = f"func.func @main({parameters}) -> tensor<{result}> {{\n{code}\nreturn %r : tensor<{result}>\n}}"
    compiled = compiler.compile_str(source, target_backends=["vulkan-spirv"], extra_args=[f"--iree-vulkan-target={target}"])
    (tmp_path / "module.vmfb").write_bytes(compiled)
    random = np.random.default_rng(1)
    arguments = [random_tensor(random, tensor) for tensor in inputs]
    command = [str(Path(sys.executable).with_name("iree-run-module")), "--device=vulkan", "--module=module.vmfb"]
    for index, argument in enumerate(arguments):
        np.save(tmp_path / f"{index}.npy", argument)
        command.append(f"--input=@{index}.npy")
    subprocess.run([*command, "--function=main", "--output=@result.npy"], cwd=tmp_path, check=True)
    tolerance = 0.05 if "f16" in result else 0.001
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), expected(*arguments), atol=tolerance)
