// The arithmetic of RoI pooling. The CPU and CUDA kernels share it, so CPU tests cover both.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define SHARED __host__ __device__ __forceinline__
#else
#define SHARED inline __attribute__((always_inline))
#endif

namespace wheatdet {

// Features are (images, height, width, channels) and outputs (rois, rows, columns, channels).
struct Shape {
  int64_t images, height, width, channels, rois, rows, columns;
};

// Half precision is compared and summed in float.
template <typename T>
using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;

struct Span {
  int64_t begin, end;
};

SHARED int64_t clamped(int64_t value, int64_t limit) {
  return value < 0 ? 0 : value > limit ? limit : value;
}

// Halves round toward +inf. The limit keeps every later sum inside int64.
template <typename R>
SHARED int64_t corner(R coordinate, R scale) {
  const R limit = R(int64_t(1) << 60);
  R value = coordinate * scale;
  value = value < -limit ? -limit : value > limit ? limit : value;
  const R whole = std::floor(value);
  return int64_t(whole) + (value - whole >= R(0.5));
}

struct Axis {
  int64_t start, length;
  float bin_size;

  template <typename R>
  SHARED Axis(R low, R high, R scale, int64_t bins, int64_t map_length)
      : start(corner(low, scale)), length(map_length) {
    const int64_t extent = corner(high, scale) - start + 1;
    bin_size = float(extent < 1 ? 1 : extent) / float(bins);
  }

  SHARED Span bin(int64_t index) const {
    return {clamped(int64_t(floorf(float(index) * bin_size)) + start, length),
            clamped(int64_t(ceilf(float(index + 1) * bin_size)) + start, length)};
  }
};

// Finite, with a whole batch index in range. Nothing else may be used to address memory.
template <typename R>
SHARED bool is_valid(const R* roi, int64_t images) {
  bool finite = true;
  for (int i = 0; i < 5; ++i) finite &= roi[i] - roi[i] == 0;
  return finite && roi[0] >= 0 && roi[0] < R(images) && roi[0] == std::floor(roi[0]);
}

// Pools `Lanes` neighbouring channels of one bin. The first maximum wins, and NaN beats numbers.
template <int Lanes, bool WithArgmax, typename T>
SHARED void pool_bin(const T* __restrict__ map, const Shape& shape, Span ys, Span xs,
                     T* __restrict__ output, int32_t* __restrict__ argmax) {
  const bool empty = ys.begin >= ys.end || xs.begin >= xs.end;
  const int32_t first = empty ? -1 : int32_t(ys.begin * shape.width + xs.begin);
  Wide<T> best[Lanes];
  int32_t where[Lanes];
  for (int lane = 0; lane < Lanes; ++lane) {
    best[lane] = empty ? Wide<T>(0) : Wide<T>(-INFINITY);
    where[lane] = first;
  }
  for (int64_t y = ys.begin; y < ys.end; ++y) {
    for (int64_t x = xs.begin; x < xs.end; ++x) {
      const int32_t cell = int32_t(y * shape.width + x);
      const T* values = map + int64_t(cell) * shape.channels;
#ifndef __CUDACC__
#pragma omp simd
#endif
      for (int lane = 0; lane < Lanes; ++lane) {
        const Wide<T> value = values[lane];
        const bool take = !(value <= best[lane]) & (best[lane] == best[lane]);
        best[lane] = take ? value : best[lane];
        if (WithArgmax) where[lane] = take ? cell : where[lane];
      }
    }
  }
  for (int lane = 0; lane < Lanes; ++lane) {
    output[lane] = T(best[lane]);
    if (WithArgmax) argmax[lane] = where[lane];
  }
}

}  // namespace wheatdet
