// What the ops with bodies share.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::op {

/// Infers bodies. While one of these lives, nested ops on the thread share what it has found, and each body
/// is walked a bounded number of times, so that nesting cannot make the work exponential.
class BodyInference {
 public:
  BodyInference();
  ~BodyInference();
  BodyInference(const BodyInference&) = delete;
  BodyInference& operator=(const BodyInference&) = delete;

  std::vector<TensorInfo> results(const Model& body, Infos parameters) const;
  /// Whether Model::max_nesting was passed, which no other shapes would mend.
  bool too_deep() const;

 private:
  struct Shared;
  Shared& shared_;
};

bool same_knowledge(const TensorInfo& a, const TensorInfo& b);
/// Only what holds for both, which have one type.
TensorInfo relax(const TensorInfo& a, const TensorInfo& b);
/// Zeros. What is unknown of the shape is made as small as it can be.
Tensor zeros_like(const TensorInfo& info);

/// `index` as a position in a list of `count` things called `what`. Out of range is an error.
std::size_t checked_index(std::int64_t index, std::size_t count, std::string_view what);

/// The node's input `input`, checked against the body parameter that it feeds.
TensorInfo bound_input(Infos node_inputs, std::int64_t input, const Port& parameter);

}  // namespace ocellus::op
