// Runs the CUDA kernels on the host, one thread after another. cuda_on_host.py writes the call to
// standard input and reads the buffers back. Each has its exact size, for AddressSanitizer.
#include <torch/headeronly/util/BFloat16.h>
#include <torch/headeronly/util/Half.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline

struct Index {
  unsigned x, y;
} blockIdx, threadIdx, gridDim;

template <typename T>
void atomicAdd(T* address, T value) {
  *address += value;
}

#include "roi_pool_kernels.cuh"

using namespace wheatdet;

struct Call {
  int64_t backward, value_type, double_rois, most_blocks;
  Shape shape;
  Strides step;
  int64_t sizes[5];
  double scale;
} call;
std::vector<char> buffers[5];

template <typename T>
T* data(int index) {
  return reinterpret_cast<T*>(buffers[index].data());
}

template <typename T, typename R>
void launch() {
  gridDim.x = std::min(blocks_for(call.shape), unsigned(call.most_blocks));
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    for (threadIdx.y = 0; threadIdx.y < kWarpsPerBlock; ++threadIdx.y) {
      for (threadIdx.x = 0; threadIdx.x < kWarp; ++threadIdx.x) {
        if (call.backward) {
          backward_kernel(data<T>(0), call.step, data<R>(1), data<int32_t>(2), call.shape,
                          data<Wide<T>>(3));
        } else {
          pool_kernel(data<T>(0), data<R>(1), R(call.scale), call.shape, data<T>(2), call.step,
                      data<int32_t>(3), data<int32_t>(4));
        }
      }
    }
  }
}

template <typename T>
void launch_for() {
  call.double_rois ? launch<T, double>() : launch<T, float>();
}

int main() {
  if (!fread(&call, sizeof call, 1, stdin)) return 1;
  for (int i = 0; i < 5; ++i) {
    buffers[i] = std::vector<char>(call.sizes[i]);
    if (call.sizes[i] && !fread(buffers[i].data(), call.sizes[i], 1, stdin)) return 1;
  }
  void (*const by_type[])() = {launch_for<float>, launch_for<double>,
                               launch_for<torch::headeronly::Half>,
                               launch_for<torch::headeronly::BFloat16>};
  by_type[call.value_type]();
  for (auto& buffer : buffers) {
    if (!buffer.empty()) fwrite(buffer.data(), buffer.size(), 1, stdout);
  }
}
