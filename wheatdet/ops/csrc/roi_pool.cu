// RoI pooling on CUDA: a warp takes a bin, and its threads read neighbouring channels.
#include <cuda_runtime.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/csrc/stable/accelerator.h>

#include <algorithm>

#include "binding.h"

namespace wheatdet {
namespace {

constexpr int kWarp = 32, kWarpsPerBlock = 8;
constexpr int64_t kMaxBlocks = 1 << 20;

struct Strides {
  int64_t roi, row, column, channel;

  explicit Strides(const Tensor& t)
      : roi(t.stride(0)), row(t.stride(1)), column(t.stride(2)), channel(t.stride(3)) {}
};

// Calls `body(bin, k, row, column)` for each bin of this warp.
template <typename Body>
__device__ __forceinline__ void for_each_bin(const Shape& shape, const Body& body) {
  const int64_t per_roi = shape.rows * shape.columns;
  for (int64_t bin = int64_t(blockIdx.x) * kWarpsPerBlock + threadIdx.y; bin < shape.rois * per_roi;
       bin += int64_t(gridDim.x) * kWarpsPerBlock) {
    const int64_t k = bin / per_roi, within = bin - k * per_roi, row = within / shape.columns;
    body(bin, k, row, within - row * shape.columns);
  }
}

template <typename T, typename R>
__global__ void pool_kernel(const T* features, const R* rois, R scale, Shape shape, T* output,
                            Strides step, int32_t* argmax, int32_t* fault) {
  for_each_bin(shape, [&](int64_t bin, int64_t k, int64_t row, int64_t column) {
    const R* roi = rois + 5 * k;
    if (!is_valid(roi, shape.images)) {
      *fault = 1;
      return;
    }
    const Span ys = Axis(roi[2], roi[4], scale, shape.rows, shape.height).bin(row);
    const Span xs = Axis(roi[1], roi[3], scale, shape.columns, shape.width).bin(column);
    const T* map = features + int64_t(roi[0]) * shape.height * shape.width * shape.channels;
    T* pooled = output + k * step.roi + row * step.row + column * step.column;
    for (int64_t c = threadIdx.x; c < shape.channels; c += kWarp) {
      int32_t cell;
      pool_bin<1, true>(map + c, shape, ys, xs, pooled + c * step.channel, &cell);
      if (argmax) argmax[bin * shape.channels + c] = cell;
    }
  });
}

template <typename T, typename R>
__global__ void unpool_kernel(const T* gradient, Strides step, const R* rois, const int32_t* argmax,
                              Shape shape, Wide<T>* sums) {
  const int64_t cells = shape.height * shape.width;
  for_each_bin(shape, [&](int64_t bin, int64_t k, int64_t row, int64_t column) {
    if (!is_valid(rois + 5 * k, shape.images)) return;
    Wide<T>* map = sums + int64_t(rois[5 * k]) * cells * shape.channels;
    const T* values = gradient + k * step.roi + row * step.row + column * step.column;
    for (int64_t c = threadIdx.x; c < shape.channels; c += kWarp) {
      const int64_t cell = argmax[bin * shape.channels + c];
      if (cell >= 0 && cell < cells) {
        atomicAdd(map + cell * shape.channels + c, Wide<T>(values[c * step.channel]));
      }
    }
  });
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const Tensor& on, const Shape& shape,
            Arguments... arguments) {
  const torch::stable::accelerator::DeviceGuard guard(on.get_device_index());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(on.get_device_index(), &stream));
  const int64_t bins = shape.rois * shape.rows * shape.columns;
  const auto blocks = unsigned(std::min((bins + kWarpsPerBlock - 1) / kWarpsPerBlock, kMaxBlocks));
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
           data<T>(output), Strides(output), argmax.numel() ? data<int32_t>(argmax) : nullptr,
           data<int32_t>(fault));
  });
}

void unpool(Tensor gradient, Tensor rois, Tensor argmax, Tensor sums) {
  const Shape shape = shape_of(sums, gradient);
  dispatch(gradient, rois, [&](auto value, auto coordinate) {
    using T = decltype(value);
    using R = decltype(coordinate);
    launch(unpool_kernel<T, R>, gradient, shape, data<T>(gradient), Strides(gradient),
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
  m.impl("unpool", TORCH_BOX(&unpool));
}

}  // namespace wheatdet
