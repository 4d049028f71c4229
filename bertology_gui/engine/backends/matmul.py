"""Linear layers that use the fastest float32 matrix multiplication kernel on this computer."""

import math
import os
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from bertology_gui.engine.backends.autotune import KernelBenchmarks, select_fastest_kernel

# Takes the inputs, weight and bias of `torch.nn.functional.linear`.
MatmulKernel = Callable[[Tensor, Tensor, Tensor | None], Tensor]

# An input with up to _MAX_ROW_COUNTS[i] rows uses the kernel that was fastest for _BENCHMARK_ROW_COUNTS[i] rows.
_MAX_ROW_COUNTS = (48, 160, 480)
_BENCHMARK_ROW_COUNTS = (24, 96, 288, 800)
_BENCHMARK_WEIGHT_SHAPES = ((768, 768), (3072, 768), (768, 3072))
_MIN_AUTOTUNED_WEIGHT_COUNT = 2**16


def _run_onednn_kernel(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Call oneDNN through a private torch operator: twice as fast as the default on AMD processors with AVX-512."""
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")


def _run_sliced_kernel(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Give each thread its own slice of `weight`, which is faster when `inputs` has few rows."""
    weight_slices = weight.unflatten(0, (math.gcd(len(weight), torch.get_num_threads()), -1))
    outputs = torch.bmm(inputs.expand(len(weight_slices), -1, -1), weight_slices.mT).transpose(0, 1).flatten(1)
    return outputs if bias is None else outputs.add_(bias)


# The keys are stored in the autotuning cache, and are the values of BERTOLOGY_PRODUCT.
KERNELS_BY_NAME: dict[str, MatmulKernel] = {
    "plain": nn.functional.linear,
    "onednn": _run_onednn_kernel,
    "sliced": _run_sliced_kernel,
}


def generate_benchmark_operands(row_count: int, is_transposed: bool = False) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Return random inputs, weights and biases with the shapes of a BERT layer's."""
    create_random_tensor = partial(torch.rand, generator=torch.Generator().manual_seed(0))
    # With few rows the time is spent on fetching weights, so there must be more than the CPU cache holds.
    repeat_count = 2 if row_count < 100 else 1
    operands = []
    for output_size, input_size in _BENCHMARK_WEIGHT_SHAPES * repeat_count:
        inputs = create_random_tensor(row_count, input_size)
        if is_transposed:
            weight = create_random_tensor(input_size, output_size).T
        else:
            weight = create_random_tensor(output_size, input_size)
        operands.append((inputs, weight, create_random_tensor(output_size)))
    return operands


def run_kernel_on_operands(kernel: MatmulKernel, operands: Sequence[tuple[Tensor, Tensor, Tensor]]) -> Tensor:
    """Run `kernel` on each of `operands`, and return the last output."""
    return [kernel(*arguments) for arguments in operands][-1]


@cache
def _select_kernel(row_count: int, is_transposed: bool) -> MatmulKernel:
    """Return the kernel that BERTOLOGY_PRODUCT names, or else the fastest for inputs with `row_count` rows."""

    def build_candidates() -> KernelBenchmarks:
        operands = generate_benchmark_operands(row_count, is_transposed)
        return {name: partial(run_kernel_on_operands, kernel, operands) for name, kernel in KERNELS_BY_NAME.items()}

    cache_key = f"{row_count} rows, transposed" if is_transposed else f"{row_count} rows"
    kernel_name = os.environ.get("BERTOLOGY_PRODUCT") or select_fastest_kernel(cache_key, build_candidates)
    return KERNELS_BY_NAME.get(kernel_name, nn.functional.linear)


def _run_matmul(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `inputs @ weight.T + bias`, computed by the autotuned kernel and without autograd support."""
    rows = inputs.flatten(0, -2)
    kernel = _select_kernel(_BENCHMARK_ROW_COUNTS[bisect_left(_MAX_ROW_COUNTS, len(rows))], not weight.is_contiguous())
    return kernel(rows, weight, bias).unflatten(0, inputs.shape[:-1])


class _LinearFunction(torch.autograd.Function):
    """A linear map whose forward and backward passes both use the autotuned kernels."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs if weight.requires_grad else None, weight)
        return _run_matmul(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        needs_input_gradient, needs_weight_gradient, needs_bias_gradient = ctx.needs_input_grad
        gradient_rows = output_gradients[0].flatten(0, -2)
        return (
            _run_matmul(output_gradients[0], weight.T, None) if needs_input_gradient else None,
            _run_matmul(gradient_rows.T, inputs.flatten(0, -2).T, None) if needs_weight_gradient else None,
            gradient_rows.sum(0) if needs_bias_gradient else None,
        )


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `torch.nn.functional.linear`, with an autotuned kernel for a large `weight` on the CPU."""
    if inputs.device.type != "cpu" or weight.numel() < _MIN_AUTOTUNED_WEIGHT_COUNT:
        return nn.functional.linear(inputs, weight, bias)
    if torch.is_grad_enabled():
        return _LinearFunction.apply(inputs, weight, bias)
    return _run_matmul(inputs, weight, bias)


class AutotunedLinear(nn.Module):
    """Replaces `layer` and shares its weights. GPT-2's Conv1D stores them transposed."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight = layer.weight
        self.bias = layer.bias
        self._is_transposed = not isinstance(layer, nn.Linear)

    def forward(self, inputs: Tensor) -> Tensor:
        return apply_linear(inputs, self.weight.T if self._is_transposed else self.weight, self.bias)


def replace_slow_modules(model: nn.Module) -> None:
    """Replace the linear layers and GELU activations of `model`, in place, with faster equivalents."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child).__name__ in ("Linear", "Conv1D"):
                setattr(parent, name, AutotunedLinear(child))
            elif type(child).__name__ == "NewGELUActivation":
                # This computes the same formula in one operator instead of eight.
                setattr(parent, name, nn.GELU("tanh"))
