import math

import pytest
import torch
import torchvision

from tests.ops import cuda_on_host
from tests.shared import vector_cases
from wheatdet.ops import kernels, roi_pool
from wheatdet.ops.roi_pooling import roi_pool_op

CUDA = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
LAYOUTS = [torch.contiguous_format, torch.channels_last]


@pytest.fixture(scope="session")
def host_kernels(tmp_path_factory):
    return cuda_on_host.build(tmp_path_factory.mktemp("cuda_on_host"))


@pytest.fixture(
    params=[
        "cpu",
        "cpu-reference",
        "cpu-cuda_source",
        pytest.param("cuda", marks=CUDA),
        pytest.param("cuda-reference", marks=CUDA),
    ]
)
def device(request, monkeypatch):
    name, _, kind = request.param.partition("-")
    if kind:
        chosen = (
            kernels.REFERENCE if kind == "reference" else request.getfixturevalue("host_kernels")
        )
        monkeypatch.setitem(kernels._chosen, name, chosen)
    return name


def by_the_book(x, rois, size, scale):
    """One bin at a time, with torch's own max."""
    _, channels, height, width = x.shape
    output = x.new_zeros(len(rois), channels, *size)
    argmax = torch.full(output.shape, -1, dtype=torch.int32)

    def bins(low, high, count, limit):
        start, end = (math.floor(v) + (v % 1 >= 0.5) for v in (low, high))
        step = torch.tensor(float(max(end - start + 1, 1))) / torch.tensor(float(count))
        spans = [(math.floor(i * step), math.ceil((i + 1) * step)) for i in range(count)]
        return [[min(max(edge + start, 0), limit) for edge in span] for span in spans]

    for k, (x1, y1, x2, y2) in enumerate((rois[:, 1:] * scale).tolist()):
        for i, (top, bottom) in enumerate(bins(y1, y2, size[0], height)):
            for j, (left, right) in enumerate(bins(x1, x2, size[1], width)):
                if top < bottom and left < right:
                    values, at = x[int(rois[k, 0]), :, top:bottom, left:right].flatten(1).max(1)
                    output[k, :, i, j] = values
                    row, column = at // (right - left), at % (right - left)
                    argmax[k, :, i, j] = (top + row) * width + left + column
    return output, argmax


def awkward(seed, channels, count=16, low=-12):
    """Tied features, and RoIs on halves that may be inverted or outside."""
    generator = torch.Generator().manual_seed(seed)
    x = torch.randint(-4, 4, (2, channels, 9, 12), generator=generator).float()
    rois = torch.randint(low, 32, (count, 5), generator=generator).float()
    rois[:, 0] %= 2
    return x, rois


@pytest.mark.parametrize("case", vector_cases("roi_pool"))
def test_matches_other_frameworks(case, device):
    def tensor(values):
        return torch.tensor(values, dtype=torch.float64, device=device)

    x = tensor(case["input"]).view(case["input_shape"]).requires_grad_()
    output = roi_pool(x, tensor(case["rois"]), case["output_size"], case["spatial_scale"])
    close = {"atol": case["atol"], "rtol": 0}
    torch.testing.assert_close(output.flatten(), tensor(case["expected"]), **close)
    for step in case.get("backward", []):
        incoming = tensor(step["grad_output"]).view_as(output)
        (gradient,) = torch.autograd.grad(output, x, incoming, retain_graph=True)
        torch.testing.assert_close(gradient.flatten(), tensor(step["expected_grad_input"]), **close)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("channels", "count"), [(1, 16), (83, 16), (5, 0)])
def test_values_argmax_and_gradients(device, dtype, layout, channels, count):
    x, rois = awkward(channels, channels, count)
    expected, expected_argmax = by_the_book(x.requires_grad_(), rois, (3, 2), 0.5)
    ours = x.detach().to(device, dtype, memory_format=layout).requires_grad_()
    output, argmax = roi_pool_op(ours, rois.to(device), 3, 2, 0.5)
    assert output.dtype == dtype and output.is_contiguous(memory_format=layout)
    assert torch.equal(output.cpu().float(), expected)
    assert torch.equal(argmax.cpu(), expected_argmax)
    assert torch.equal(roi_pool(ours.detach(), rois.to(device), (3, 2), 0.5), output)

    incoming = torch.arange(output.numel()).view(output.shape) % 5 - 2.0
    output.backward(incoming.to(device, dtype).contiguous(memory_format=layout))
    (expected * incoming).sum().add(x.sum() * 0).backward()
    assert torch.equal(ours.grad.cpu().float(), x.grad)


@pytest.mark.parametrize("seed", range(3))
def test_matches_torchvision(device, seed):
    x, rois = awkward(seed, 70, 300, low=0)
    x = (x + torch.rand(x.shape, generator=torch.Generator().manual_seed(seed))).requires_grad_()
    rois[:, 1:] *= 1.37
    expected = torchvision.ops.roi_pool(x, rois, 7, 0.3)
    output = roi_pool(x.to(device), rois.to(device), 7, 0.3).cpu()
    assert torch.equal(output, expected)
    assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (output, expected)))


@pytest.mark.parametrize(
    ("row", "x1", "x2", "expected"),
    [
        ([0, 1, 2], -0.5, 2, [1, 2]),
        ([5, 1, 2], 0.49999997, 1, [5, 1]),
        ([3, math.nan, 9], 0, 2, [math.nan, math.nan]),
        ([-math.inf] * 3, 0, 2, [-math.inf] * 2),
        ([0, 1, 2], 0, 3e38, [2, 0]),
        ([7, 1, 2], -3e38, -2e38, [0, 0]),
    ],
)
def test_edge_cases(device, row, x1, x2, expected):
    x = torch.tensor(row, device=device).float().expand(1, 81, 1, 3)
    output = roi_pool(x, torch.tensor([[0.0, x1, 0, x2, 0]], device=device), (1, 2)).cpu()
    torch.testing.assert_close(
        output[0, :, 0], torch.tensor([expected] * 81).float(), equal_nan=True
    )


@pytest.mark.parametrize(
    "roi",
    [
        [2, 0, 0, 1, 1],
        [-1, 0, 0, 1, 1],
        [0.5, 0, 0, 1, 1],
        [0, math.nan, 0, 1, 1],
        [0, 0, 0, math.inf, 1],
        [1e30, 0, 0, 1, 1],
        [0, 0, 1, 1],
    ],
)
def test_bad_rois_raise(device, roi):
    with pytest.raises(ValueError, match=r"(?i)rois must be"):
        roi_pool(torch.zeros(2, 3, 4, 4, device=device), torch.tensor([roi]).float().to(device), 2)


def test_the_sanitizer_sees_a_stray_write(host_kernels):
    x, rois = awkward(0, 4)
    output, short = torch.zeros(16, 2, 2, 4), torch.zeros(15, 2, 2, 4, dtype=torch.int32)
    features = x.permute(0, 2, 3, 1).contiguous()
    with pytest.raises(AssertionError, match="heap-buffer-overflow"):
        host_kernels.pool(features, rois, 0.5, output, short, torch.zeros(1, dtype=torch.int32))


def test_gradcheck(device):
    x, rois = awkward(0, 2, 6)
    x = torch.randperm(x.numel()).view_as(x).to(device, torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x: roi_pool(x, rois.to(device), 2, 0.5), x, nondet_tol=1e-9, fast_mode=True
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_opcheck(device, layout):
    x, rois = awkward(0, 4)
    x = x.to(device, memory_format=layout).requires_grad_()
    report = torch.library.opcheck(roi_pool_op, (x, rois.to(device), 2, 3, 0.5))
    assert set(report.values()) == {"SUCCESS"}


def test_compiles_as_one_graph(device):
    x, rois = (value.to(device) for value in awkward(0, 4))
    compiled = torch.compile(roi_pool, fullgraph=True, backend="aot_eager")
    outputs = [pool(x.requires_grad_(), rois, 2, 0.5) for pool in (compiled, roi_pool)]
    assert torch.equal(*outputs)
    assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in outputs))


def test_autocast_leaves_rois_exact(device):
    x = torch.zeros(1, 1, 1, 1024, device=device, dtype=torch.bfloat16)
    x[..., 1021] = 1
    with torch.autocast(device, torch.bfloat16):
        output = roi_pool(x, torch.tensor([[0.0, 1021, 0, 1021, 0]], device=device), 1)
    assert output.item() == 1 and output.dtype == torch.bfloat16


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_runs_on_the_current_stream():
    x, rois = awkward(0, 64)
    with torch.cuda.stream(torch.cuda.Stream()):
        late, on_gpu = torch.zeros_like(x, device="cuda"), (x.cuda(), rois.cuda())
        torch.cuda._sleep(50_000_000)
        output = roi_pool(late.add_(on_gpu[0]), on_gpu[1], 2).cpu()
    assert torch.equal(output, roi_pool(x, rois, 2))


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_offsets_past_32_bits():
    x = torch.zeros(9, 1024, 1024, 256, device="cuda", dtype=torch.float16).permute(0, 3, 1, 2)
    x[8, 255, 1023, 1023] = 3
    output = roi_pool(x, torch.tensor([[8.0, 1020, 1020, 1023, 1023]], device="cuda"), 1)
    assert output.flatten().tolist() == [0] * 255 + [3]
