"""Taichi kernels on Vulkan, against NumPy. It has its own SPIR-V generator, which does bitwise operations on booleans."""

# Taichi reads a kernel's annotations itself, and they are not types.
# mypy: disable-error-code="import-not-found, import-untyped, valid-type, index, attr-defined"

import numpy as np
import pytest
import taichi as ti

COUNT = 256
Words = ti.types.ndarray(ti.i32, ndim=1)


@pytest.fixture
def words() -> np.ndarray:
    ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
    return np.random.default_rng(1).integers(-500, 500, COUNT, dtype=np.int32)


def test_booleans(words: np.ndarray) -> None:
    @ti.kernel
    def kernel(data: Words):  # type: ignore[no-untyped-def]
        for i in data:
            x = data[i]
            data[i] = 7 if ((x > 0) & (x < 100)) | ((x % 2 == 0) ^ (x < -250)) else x

    expected = np.where((words > 0) & (words < 100) | (words % 2 == 0) ^ (words < -250), 7, words)
    kernel(words)
    np.testing.assert_array_equal(words, expected)


def test_floor_division(words: np.ndarray) -> None:
    @ti.kernel
    def kernel(data: Words):  # type: ignore[no-untyped-def]
        for i in data:
            data[i] = data[i] // 7 * 100 + data[i] % -5

    expected = words // 7 * 100 + words % -5
    kernel(words)
    np.testing.assert_array_equal(words, expected)


def test_loop(words: np.ndarray) -> None:
    @ti.kernel
    def kernel(data: Words):  # type: ignore[no-untyped-def]
        for i in data:
            a, b = ti.abs(data[i]), 360
            while b != 0:
                a, b = b, a % b
            data[i] = a

    expected = np.gcd(words, 360)
    kernel(words)
    np.testing.assert_array_equal(words, expected)


def test_reduction(words: np.ndarray) -> None:
    @ti.kernel
    def kernel(data: Words) -> ti.i32:
        total = 0
        for i in data:
            total += data[i] * data[i]
        return total

    assert kernel(words) == (words * words).sum()


def test_stencil(words: np.ndarray) -> None:
    before, after = ti.field(ti.f32, (16, 16)), ti.field(ti.f32, (16, 16))

    @ti.kernel
    def kernel():  # type: ignore[no-untyped-def]
        for y, x in after:
            after[y, x] = before[(y + 1) % 16, x] + before[y, (x - 1) % 16] - 2 * before[y, x]

    grid = words.reshape(16, 16).astype(np.float32)
    before.from_numpy(grid)
    kernel()
    np.testing.assert_allclose(after.to_numpy(), np.roll(grid, -1, 0) + np.roll(grid, 1, 1) - 2 * grid)


def test_singular_values(words: np.ndarray) -> None:
    matrices, values = ti.Matrix.field(3, 3, ti.f32, 28), ti.Vector.field(3, ti.f32, 28)

    @ti.kernel
    def kernel():  # type: ignore[no-untyped-def]
        for i in matrices:
            diagonal = ti.svd(matrices[i])[1]
            values[i] = ti.abs(ti.Vector([diagonal[0, 0], diagonal[1, 1], diagonal[2, 2]]))

    given = words[:252].reshape(28, 3, 3).astype(np.float32) / 500
    matrices.from_numpy(given)
    kernel()
    np.testing.assert_allclose(values.to_numpy(), np.linalg.svd(given, compute_uv=False), atol=0.01)
