// RoI pooling on CUDA: launching the kernels from torch.
#include <cuda_runtime.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/csrc/stable/accelerator.h>

#include "binding.h"
#include "roi_pool_kernels.cuh"

namespace wheatdet {
namespace {

Strides strides_of(const Tensor& t) { return {t.stride(0), t.stride(1), t.stride(2), t.stride(3)}; }

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const Tensor& on, const Shape& shape,
            Arguments... arguments) {
  const torch::stable::accelerator::DeviceGuard guard(on.get_device_index());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(on.get_device_index(), &stream));
  const unsigned blocks = blocks_for(shape);
  kernel<<<blocks, dim3(kWarp, kWarpsPerBlock), 0, cudaStream_t(stream)>>>(arguments...);
  const cudaError_t error = cudaGetLastError();
  STD_TORCH_CHECK(error == cudaSuccess, "roi_pool: ", cudaGetErrorString(error));
}

void pool(Tensor features, Tensor rois, double scale, Tensor output, Tensor argmax, Tensor fault) {
  const Shape shape = shape_of(features, output);
  dispatch(features, rois, [&](auto value, auto coordinate) {
    using T = decltype(value);
    using R = decltype(coordinate);
    launch(pool_kernel<T, R>, features, shape, data<T>(features), data<R>(rois), R(scale), shape,
           data<T>(output), strides_of(output), argmax.numel() ? data<int32_t>(argmax) : nullptr,
           data<int32_t>(fault));
  });
}

void roi_pool_backward(Tensor gradient, Tensor rois, Tensor argmax, Tensor sums) {
  const Shape shape = shape_of(sums, gradient);
  dispatch(gradient, rois, [&](auto value, auto coordinate) {
    using T = decltype(value);
    using R = decltype(coordinate);
    launch(backward_kernel<T, R>, gradient, shape, data<T>(gradient), strides_of(gradient),
           data<R>(rois), data<int32_t>(argmax), shape, data<Wide<T>>(sums));
  });
}

}  // namespace

STABLE_TORCH_LIBRARY(wheatdet_cuda, m) {
  m.def(kForward);
  m.def(kBackward);
}

STABLE_TORCH_LIBRARY_IMPL(wheatdet_cuda, CUDA, m) {
  m.impl("pool", TORCH_BOX(&pool));
  m.impl("roi_pool_backward", TORCH_BOX(&roi_pool_backward));
}

}  // namespace wheatdet
