// What both libraries need from LibTorch's stable ABI. Python checks shapes and allocates.
#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/util/BFloat16.h>
#include <torch/headeronly/util/Half.h>

#include "pooling.h"

namespace wheatdet {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

// An empty `argmax` is not filled. `fault` is set to 1 if any RoI is invalid.
constexpr const char* kForward =
    "pool(Tensor features, Tensor rois, float scale, Tensor(a!) output, Tensor(b!) argmax, "
    "Tensor(c!) fault) -> ()";
// `sums` starts at zero, in float32 or float64.
constexpr const char* kBackward =
    "roi_pool_backward(Tensor gradient, Tensor rois, Tensor argmax, Tensor(a!) sums) -> ()";

inline Shape shape_of(const Tensor& features, const Tensor& output) {
  return {features.size(0), features.size(1), features.size(2), features.size(3),
          output.size(0),   output.size(1),   output.size(2)};
}

template <typename T>
T* data(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

// Calls `body` with a value of the features' type and one of the RoIs' type.
template <typename Body>
void dispatch(const Tensor& features, const Tensor& rois, const Body& body) {
  const auto with = [&](auto value) {
    rois.scalar_type() == ScalarType::Double ? body(value, double()) : body(value, float());
  };
  switch (features.scalar_type()) {
    case ScalarType::Float: return with(float());
    case ScalarType::Double: return with(double());
    case ScalarType::Half: return with(torch::headeronly::Half());
    case ScalarType::BFloat16: return with(torch::headeronly::BFloat16());
    default: STD_TORCH_CHECK(false, "roi_pool takes floating-point features");
  }
}

}  // namespace wheatdet
