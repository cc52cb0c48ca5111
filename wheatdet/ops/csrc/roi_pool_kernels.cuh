// The CUDA kernels: a warp takes a bin, and its threads read neighbouring channels.
// They use no torch, so that the tests can also compile them for the host.
#pragma once

#include <algorithm>

#include "pooling.h"

namespace wheatdet {

constexpr int kWarp = 32, kWarpsPerBlock = 8;
constexpr int64_t kMaxBlocks = 1 << 20;

struct Strides {
  int64_t roi, row, column, channel;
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
__global__ void backward_kernel(const T* gradient, Strides step, const R* rois, const int32_t* argmax,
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

inline unsigned blocks_for(const Shape& shape) {
  const int64_t bins = shape.rois * shape.rows * shape.columns;
  return unsigned(std::min((bins + kWarpsPerBlock - 1) / kWarpsPerBlock, kMaxBlocks));
}

}  // namespace wheatdet
