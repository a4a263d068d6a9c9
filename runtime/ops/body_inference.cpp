#include "runtime/ops/body_inference.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus::op {
namespace {

constexpr std::size_t max_walks_per_body = 64;

struct Walk {
  std::vector<TensorInfo> parameters;
  std::vector<TensorInfo> results;
  std::exception_ptr error;
};

}  // namespace

struct BodyInference::Shared {
  std::unordered_map<const Model*, std::vector<Walk>> walks;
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

  std::vector<Walk>& walks = shared_.walks[&body];
  auto found = std::ranges::find_if(walks, [&](const Walk& walk) {
    return std::ranges::equal(walk.parameters, parameters, same_knowledge);
  });
  if (found == walks.end() && walks.size() >= max_walks_per_body) {
    std::vector<TensorInfo> unknown;
    for (const Port& result : body.outputs()) unknown.push_back({result.type(), PartialShape::dynamic()});
    return unknown;
  }
  if (found == walks.end()) {
    Walk walk{{parameters.begin(), parameters.end()}};
    try {
      walk.results = infer_outputs(body, parameters);
    } catch (const Error&) {
      walk.error = std::current_exception();
    }
    found = walks.insert(walks.end(), std::move(walk));
  }
  if (found->error) std::rethrow_exception(found->error);
  return found->results;
}

bool same_knowledge(const TensorInfo& a, const TensorInfo& b) {
  return a.type == b.type && a.shape == b.shape && a.value == b.value && a.partial_value == b.partial_value;
}

TensorInfo relax(const TensorInfo& a, const TensorInfo& b) {
  return same_knowledge(a, b) ? a : TensorInfo{a.type, a.shape.relax(b.shape)};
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
