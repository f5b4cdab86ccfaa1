"""WGSL shaders that wgpu runs on Vulkan, against NumPy. Its SPIR-V comes from naga."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pytest
import wgpu

COUNT = 64
SIDE = 16
INDICES = np.arange(COUNT)
# Statements that set `result` from `x`, the word of `input` at `i`; and the same on all of the input.
KERNELS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "override": ("result = x * FACTOR + OFFSET;", lambda x: x * 5 + 1),
    "division_by_zero": ("result = x / (i % 3u);", lambda x: x // np.maximum(INDICES % 3, 1)),
    "signed_remainder": ("result = u32((i32(x) - 500) % 7 + 7);", lambda x: np.fmod(x - 500, 7) + 7),
    "wide_shift": ("result = x << (i + 20u);", lambda x: x << (INDICES + 20) % 32 & 0xFFFFFFFF),
    "bits": ("result = countOneBits(x) + 100u * extractBits(x, 2u, 3u);",
             lambda x: np.bitwise_count(x) + 100 * (x >> 2 & 7)),
    "saturation": ("result = u32((f32(x) - 500.0) * 2.0);", lambda x: np.maximum(x - 500, 0) * 2),
    "loop": ("for (var k = 0u; k < x; k++) { if k % 2u == 0u { continue; } result += k; }", lambda x: (x // 2) ** 2),
    "switch": ("switch x % 4u { case 0u, 1u { result = 7u; } case 2u { break; } default { result = x; } }",
               lambda x: np.choose(x % 4, [7, 7, 0, x])),
    "local_array": ("var a = array(1u, 2u, 3u, 4u); a[x % 4u] = x; result = a[0] + a[i % 4u];",
                    lambda x: np.where(x % 4 == 0, x, 1) + np.where(x % 4 == INDICES % 4, x, INDICES % 4 + 1)),
    "matrix": ("let m = mat2x2(1.0, 2.0, 3.0, f32(x)); result = u32((m * m * vec2(1.0, 0.0)).y);", lambda x: 2 + 2 * x),
    "scan": ("""tile[i] = x;
                for (var step = 1u; step < 64u; step *= 2u) {
                    workgroupBarrier(); let other = select(0u, tile[(i - step) % 64u], i >= step);
                    workgroupBarrier(); tile[i] += other;
                }
                result = tile[i];""", np.cumsum),
    "atomics": ("""atomicStore(&bins[i % 8u], 0u); workgroupBarrier();
                   atomicAdd(&bins[x % 8u], 1u); workgroupBarrier(); result = atomicLoad(&bins[i % 8u]);""",
                lambda x: np.bincount(x % 8, minlength=8)[INDICES % 8]),
}
COMPUTE = """
override FACTOR: u32 = 3u;
override OFFSET: u32 = 1u;
@group(0) @binding(0) var<storage, read_write> input: array<u32>;
var<workgroup> tile: array<u32, 64>;
var<workgroup> bins: array<atomic<u32>, 8>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
    let x = input[i];
    var result = 0u;
    CODE
    input[i] = result;
}"""

COLUMNS, ROWS = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE, (np.arange(SIDE) + 0.5) / SIDE)
# Statements that set `result` from the varyings, and what each pixel should then hold.
FRAGMENTS: dict[str, tuple[str, np.ndarray]] = {
    "interpolation": ("result = in.place.x + 2.0 * in.place.y;", COLUMNS + 2 * ROWS),
    "one_component": ("result = in.mixed.z;", 3 * ROWS),
    "constant_and_twin": ("result = in.mixed.x + in.mixed.y * in.place.x;", 0.25 + COLUMNS * COLUMNS),
    "flat": ("result = f32(in.number) + in.position.x;", 40 + COLUMNS * SIDE),
    "derivative": ("result = dpdx(in.place.x * 4.0);", np.full((SIDE, SIDE), 4 / SIDE)),
    "discard": ("if in.place.x < 0.5 { discard; } result = in.place.y;", np.where(COLUMNS < 0.5, 0, ROWS)),
}
DRAW = """
struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) place: vec2f,
    @location(2) mixed: vec4f,
    @location(5) @interpolate(flat) number: u32,
}
@vertex fn vertex(@builtin(vertex_index) index: u32) -> Varyings {
    let place = vec2f(vec2(index & 1u, index >> 1u)) * 2.0;
    let position = vec4(place.x * 2.0 - 1.0, 1.0 - place.y * 2.0, 0.0, 1.0);
    return Varyings(position, place, vec4(0.25, place.x, 3.0 * place.y, sin(place.x)), index + 40u);
}
@fragment fn fragment(in: Varyings) -> @location(0) vec4f {
    var result = 0.0;
    CODE
    return vec4(result);
}"""


@cache
def open_device() -> Any:
    adapter = next(each for each in wgpu.gpu.enumerate_adapters_sync() if each.info["backend_type"] == "Vulkan")
    return adapter.request_device_sync()


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(name: str) -> None:
    device, (code, expected) = open_device(), KERNELS[name]
    words = np.random.default_rng(1).integers(0, 1000, COUNT)
    buffer = device.create_buffer_with_data(data=words.astype(np.uint32), usage="STORAGE|COPY_SRC")
    module = device.create_shader_module(code=COMPUTE.replace("CODE", code))
    stage = {"module": module, "entry_point": "main", "constants": {"FACTOR": 5}}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    work.dispatch_workgroups(1)
    work.end()
    device.queue.submit([encoder.finish()])
    np.testing.assert_array_equal(np.frombuffer(device.queue.read_buffer(buffer), np.uint32), expected(words))


@pytest.mark.parametrize("name", FRAGMENTS)
def test_draw(name: str) -> None:
    device, (code, expected) = open_device(), FRAGMENTS[name]
    size = (SIDE, SIDE, 1)
    texture = device.create_texture(size=size, format="rgba32float", usage="RENDER_ATTACHMENT|COPY_SRC")
    module = device.create_shader_module(code=DRAW.replace("CODE", code))
    pipeline = device.create_render_pipeline(
        layout="auto", vertex={"module": module, "entry_point": "vertex"},
        fragment={"module": module, "entry_point": "fragment", "targets": [{"format": "rgba32float"}]})
    encoder = device.create_command_encoder()
    target = {"view": texture.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 0)}
    work = encoder.begin_render_pass(color_attachments=[target])
    work.set_pipeline(pipeline)
    work.draw(3)
    work.end()
    device.queue.submit([encoder.finish()])
    pixels = device.queue.read_texture({"texture": texture}, {"bytes_per_row": SIDE * 16}, size)
    np.testing.assert_allclose(np.frombuffer(pixels, np.float32).reshape(SIDE, SIDE, 4)[..., 0], expected, atol=1e-4)
