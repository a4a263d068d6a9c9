#include "runtime/ops/body_inference.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus::op {
namespace {

constexpr std::size_t max_inferences_per_body = 64;

struct CachedInference {
  std::vector<TensorInfo> parameters;
  std::vector<TensorInfo> results;
  std::exception_ptr error;
};

}  // namespace

struct BodyInference::Shared {
  std::unordered_map<const Model*, std::vector<CachedInference>> cache;
  std::size_t depth = 0;
  bool too_deep = false;

  static Shared& of_this_thread() {
    thread_local Shared shared;
    return shared;
  }
};

BodyInference::BodyInference() : shared_(Shared::of_this_thread()) { ++shared_.depth; }

BodyInference::~BodyInference() {
  if (--shared_.depth == 0) shared_ = {};
}

bool BodyInference::too_deep() const { return shared_.too_deep; }

std::vector<TensorInfo> BodyInference::results(const Model& body, Infos parameters) const {
  shared_.too_deep |= shared_.depth > Model::max_nesting;
  check(!shared_.too_deep, "bodies are nested over the limit of {}", Model::max_nesting);

  std::vector<CachedInference>& cache = shared_.cache[&body];
  auto found = std::ranges::find_if(cache, [&](const CachedInference& entry) {
    return std::ranges::equal(entry.parameters, parameters, same_inferred_info);
  });
  if (found == cache.end() && cache.size() >= max_inferences_per_body) {
    std::vector<TensorInfo> unknown;
    for (const Port& result : body.outputs()) unknown.push_back({result.type(), PartialShape::dynamic()});
    return unknown;
  }
  if (found == cache.end()) {
    CachedInference entry{{parameters.begin(), parameters.end()}};
    try {
      entry.results = infer_outputs(body, parameters);
    } catch (const Error&) {
      entry.error = std::current_exception();
    }
    found = cache.insert(cache.end(), std::move(entry));
  }
  if (found->error) std::rethrow_exception(found->error);
  return found->results;
}

bool same_inferred_info(const TensorInfo& a, const TensorInfo& b) {
  return a.type == b.type && a.shape == b.shape && a.value == b.value && a.partial_value == b.partial_value;
}

TensorInfo relax(const TensorInfo& a, const TensorInfo& b) {
  return same_inferred_info(a, b) ? a : TensorInfo{a.type, a.shape.relax(b.shape)};
}

Tensor zeros_like(const TensorInfo& info) {
  Shape shape;
  if (!info.shape.has_rank()) return {info.type, {0}};
  for (const Dimension size : info.shape.dimensions()) shape.push_back(size.is_static() ? size.size() : 0);
  return {info.type, shape};
}

std::size_t checked_index(std::int64_t index, std::size_t count, std::string_view what) {
  check(index >= 0 && std::cmp_less(index, count), "{} {} is referred to, but there are {}", what, index,
        count);
  return static_cast<std::size_t>(index);
}

TensorInfo bound_input(Infos node_inputs, std::int64_t input, const Port& parameter) {
  if (input == unbound) return {parameter.type(), zeros_like(parameter.info()).shape()};
  const TensorInfo& info = node_inputs[checked_index(input, node_inputs.size(), "input")];
  check(info.type == parameter.type(), "input {} is {}, but feeds the body's parameter '{}' of type {}",
        input, info, parameter.any_name(), parameter.type());
  return info;
}

}  // namespace ocellus::op
