// Shape inference helpers for the ops that have a body (a subgraph): If, Loop and TensorIterator.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::op {

/// Infers bodies' output shapes. While an instance exists, nested ops on the same thread share its cache, and
/// each body is inferred a bounded number of times, so that nesting cannot make the work exponential.
class BodyInference {
 public:
  BodyInference();
  ~BodyInference();
  BodyInference(const BodyInference&) = delete;
  BodyInference& operator=(const BodyInference&) = delete;

  std::vector<TensorInfo> results(const Model& body, Infos parameters) const;
  /// Whether Model::max_nesting was exceeded. Retrying with other shapes cannot fix that error.
  bool too_deep() const;

 private:
  struct Shared;
  Shared& shared_;
};

/// Whether the type, the shape and the known values are all equal.
bool same_inferred_info(const TensorInfo& a, const TensorInfo& b);
/// The most specific TensorInfo that describes both `a` and `b`, which must have the same element type.
TensorInfo relax(const TensorInfo& a, const TensorInfo& b);
/// A tensor of zeros. Dynamic dimensions become 0, and an unknown rank gives the shape {0}.
Tensor zeros_like(const TensorInfo& info);

/// Returns `index` if it is in range for a list of `count` items, else throws. `what` names the items.
std::size_t checked_index(std::int64_t index, std::size_t count, std::string_view what);

/// The node's input `input`, checked against the body parameter that it feeds.
TensorInfo bound_input(Infos node_inputs, std::int64_t input, const Port& parameter);

}  // namespace ocellus::op
