// RoI pooling on the CPU: threads share out RoIs, and vector lanes run along the channels.
#include <algorithm>
#include <atomic>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "binding.h"

namespace wheatdet {
namespace {

constexpr int64_t kTaskElements = 1 << 15;  // less work than this is not worth a thread
constexpr int64_t kLineChannels = 16;       // a cache line of float32

// Faulting a fresh output in 4 KiB at a time costs more than pooling into it.
void prefer_huge_pages(const Tensor& tensor) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t page = 1 << 21;
  const auto start = reinterpret_cast<uintptr_t>(tensor.data_ptr());
  const uintptr_t begin = (start + page - 1) & ~(page - 1);
  const uintptr_t end = (start + tensor.numel() * tensor.element_size()) & ~(page - 1);
  if (end > begin) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

template <bool WithArgmax, typename T, typename R>
void pool_roi(const T* features, const R* roi, R scale, const Shape& shape, T* output,
              int32_t* argmax) {
  const int64_t channels = shape.channels;
  const T* map = features + int64_t(roi[0]) * shape.height * shape.width * channels;
  const Axis down(roi[2], roi[4], scale, shape.rows, shape.height);
  const Axis across(roi[1], roi[3], scale, shape.columns, shape.width);
  for (int64_t row = 0; row < shape.rows; ++row) {
    const Span ys = down.bin(row);
    for (int64_t column = 0; column < shape.columns; ++column) {
      const Span xs = across.bin(column);
      const int64_t bin = (row * shape.columns + column) * channels;
      int64_t c = 0;
      const auto sweep = [&](auto lanes) {
        for (; c + lanes <= channels; c += lanes) {
          pool_bin<decltype(lanes)::value, WithArgmax>(map + c, shape, ys, xs, output + bin + c,
                                                       WithArgmax ? argmax + bin + c : nullptr);
        }
      };
      sweep(std::integral_constant<int, 64>());
      sweep(std::integral_constant<int, 16>());
      sweep(std::integral_constant<int, 1>());
    }
  }
}

template <typename T>
void transpose(const T* __restrict__ from, int64_t rows, int64_t columns, T* __restrict__ to) {
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) to[column * rows + row] = from[row * columns + column];
  }
}

// `output` is indexed channels-last, but may be stored channels-first.
void pool(Tensor features, Tensor rois, double scale, Tensor output, Tensor argmax, Tensor fault) {
  const Shape shape = shape_of(features, output);
  const int64_t bins = shape.rows * shape.columns, size = bins * shape.channels;
  const bool channels_first = !output.is_contiguous();
  int32_t* const cells_out = argmax.numel() ? data<int32_t>(argmax) : nullptr;
  prefer_huge_pages(output);
  prefer_huge_pages(argmax);
  std::atomic<bool> invalid = false;
  dispatch(features, rois, [&](auto value, auto coordinate) {
    using T = decltype(value);
    using R = decltype(coordinate);
    const T* const input = data<T>(features);
    const R* const boxes = data<R>(rois);
    T* const pooled = data<T>(output);
    const int64_t grain = kTaskElements / size + 1;
    torch::stable::parallel_for(0, shape.rois, grain, [&](int64_t k, int64_t end) {
      std::vector<T> scratch(channels_first ? size : 0);
      for (; k < end; ++k) {
        const R* roi = boxes + 5 * k;
        if (!is_valid(roi, shape.images)) {
          invalid = true;
          continue;
        }
        T* target = channels_first ? scratch.data() : pooled + k * size;
        if (cells_out) {
          pool_roi<true>(input, roi, R(scale), shape, target, cells_out + k * size);
        } else {
          pool_roi<false>(input, roi, R(scale), shape, target, cells_out);
        }
        if (channels_first) transpose(target, bins, shape.channels, pooled + k * size);
      }
    });
  });
  *data<int32_t>(fault) = invalid;
}

// Threads share out channels, so no sum needs an atomic and its order never varies.
void roi_pool_backward(Tensor gradient, Tensor rois, Tensor argmax, Tensor sums) {
  const Shape shape = shape_of(sums, gradient);
  const int64_t channels = shape.channels, cells = shape.height * shape.width;
  const int64_t lines = (channels + kLineChannels - 1) / kLineChannels;
  const int64_t grain = kTaskElements * lines / gradient.numel() + 1;
  const int64_t step[4] = {gradient.stride(0), gradient.stride(1), gradient.stride(2),
                           gradient.stride(3)};
  const int32_t* const all_cells = data<int32_t>(argmax);
  dispatch(gradient, rois, [&](auto value, auto coordinate) {
    using T = decltype(value);
    using R = decltype(coordinate);
    const T* const incoming = data<T>(gradient);
    const R* const boxes = data<R>(rois);
    Wide<T>* const maps = data<Wide<T>>(sums);
    torch::stable::parallel_for(0, lines, grain, [&](int64_t first_line, int64_t end_line) {
      const int64_t begin = first_line * kLineChannels;
      const int64_t width = std::min(end_line * kLineChannels, channels) - begin;
      // A private copy: on one shared map, each core's prefetches steal the other's lines.
      const int64_t pitch = width + kLineChannels;
      std::vector<Wide<T>> own(shape.images * cells * pitch);
      for (int64_t k = 0; k < shape.rois; ++k) {
        if (!is_valid(boxes + 5 * k, shape.images)) continue;
        Wide<T>* map = own.data() + int64_t(boxes[5 * k]) * cells * pitch;
        const int32_t* cell = all_cells + k * shape.rows * shape.columns * channels + begin;
        for (int64_t row = 0; row < shape.rows; ++row) {
          for (int64_t column = 0; column < shape.columns; ++column, cell += channels) {
            const T* values =
                incoming + k * step[0] + row * step[1] + column * step[2] + begin * step[3];
            for (int64_t c = 0; c < width; ++c) {
              if (uint64_t(cell[c]) < uint64_t(cells)) {
                map[cell[c] * pitch + c] += Wide<T>(values[c * step[3]]);
              }
            }
          }
        }
      }
      for (int64_t cell = 0; cell < shape.images * cells; ++cell) {
        std::copy_n(own.data() + cell * pitch, width, maps + cell * channels + begin);
      }
    });
  });
}

}  // namespace

STABLE_TORCH_LIBRARY(wheatdet_cpu, m) {
  m.def(kForward);
  m.def(kBackward);
}

STABLE_TORCH_LIBRARY_IMPL(wheatdet_cpu, CPU, m) {
  m.impl("pool", TORCH_BOX(&pool));
  m.impl("roi_pool_backward", TORCH_BOX(&roi_pool_backward));
}

}  // namespace wheatdet
