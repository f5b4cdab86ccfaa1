"""ncnn's Vulkan operators against its own CPU ones, with random weights. Its shaders come from a glslang inside it."""

# mypy: disable-error-code="import-not-found, import-untyped"

from pathlib import Path

import ncnn
import numpy as np
import pytest

# An operator's parameters, with C for the input's channels, and the size of each array of weights.
# The first array of a convolution or an inner product has a tag before it, which is a size of 0 here.
OPERATORS = [
    ("Convolution", "0=8 1=3 4=1 5=1 6={C72} 9=1", "0 C72 8"),
    ("Convolution", "0=16 1=3 4=1 5=1 6={C144}", "0 C144 16"),
    ("Convolution", "0=8 1=1 5=1 6={C8}", "0 C8 8"),
    ("Convolution", "0=8 1=3 2=2 3=2 5=0 6={C72}", "0 C72"),
    ("ConvolutionDepthWise", "0={C1} 1=3 4=1 5=1 6={C9} 7={C1}", "0 C9 C1"),
    ("Deconvolution", "0=8 1=3 3=2 5=1 6={C72}", "0 C72 8"),
    ("InnerProduct", "0=8 1=1 2={C792}", "0 C792 8"),
    ("BatchNorm", "0={C1} 1=0.01", "C1 C1 C1 C1"),
    ("InstanceNorm", "0={C1} 1=0.01 2=1", "C1 C1"),
    ("LayerNorm", "0=11 1=0.01 2=1", "11 11"),
    ("PReLU", "0={C1}", "C1"),
    ("LRN", "0=0 1=3", ""),
    ("Pooling", "0=0 1=3 2=2 3=1", ""),
    ("Pooling", "0=1 4=1", ""),
    ("Softmax", "0=0 1=1", ""),
    ("Softmax", "0=2 1=1", ""),
    ("Interp", "0=2 1=2.0 2=2.0", ""),
    ("Interp", "0=3 1=1.5 2=1.5", ""),
    ("Padding", "0=1 1=2 2=2 3=1 4=2", ""),
    ("Crop", "0=1 1=2 2=0 3=7 4=5 5={C1}", ""),
    ("Permute", "0=3", ""),
    ("Reduction", "0=3 1=1", ""),
    ("BinaryOp", "0=3 1=1 2=1.5", ""),
    ("UnaryOp", "0=14", ""),
    *((name, "", "") for name in ["Sigmoid", "TanH", "Mish", "Swish", "GELU", "HardSwish", "Flatten"]),
]


def infer(folder: Path, data: np.ndarray, vulkan: bool, half: bool) -> np.ndarray:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = vulkan
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
        net.opt.use_bf16_storage = False
        net.opt.num_threads = 1
        if vulkan:
            net.set_vulkan_device(0)
        assert net.load_param(str(folder / "param")) == 0 and net.load_model(str(folder / "bin")) == 0
        with net.create_extractor() as extractor:
            extractor.input("in", ncnn.Mat(data).clone())
            status, result = extractor.extract("out")
            assert status == 0
            return np.array(result)


@pytest.mark.parametrize(("channels", "half"), [(3, False), (16, False), (16, True)], ids=["fp32x3", "fp32x16", "fp16x16"])
@pytest.mark.parametrize(("operator", "parameters", "weights"), OPERATORS)
def test_operator(tmp_path: Path, operator: str, parameters: str, weights: str, channels: int, half: bool) -> None:
    assert ncnn.get_gpu_count() > 0
    random = np.random.default_rng(1)
    sizes = {f"C{factor}": channels * factor for factor in (1, 8, 9, 72, 144, 792)}
    lines = ["7767517", "2 2", "Input in 0 1 in", f"{operator} out 1 1 in out {parameters.format(**sizes)}", ""]
    (tmp_path / "param").write_text("\n".join(lines))
    counts = [sizes.get(size) or int(size) for size in weights.split()]
    arrays = [random.uniform(0.05, 0.5, count).astype(np.float32).tobytes() if count else bytes(4) for count in counts]
    (tmp_path / "bin").write_bytes(b"".join(arrays))
    data = random.uniform(-1, 1, (channels, 9, 11)).astype(np.float32)
    expected = infer(tmp_path, data, vulkan=False, half=False)
    tolerance = (0.05 if half else 0.001) * np.abs(expected).max()
    np.testing.assert_allclose(infer(tmp_path, data, vulkan=True, half=half), expected, atol=tolerance)
