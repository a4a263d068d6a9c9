#include "ocellus/runtime/op.hpp"

#include <algorithm>

#include "ocellus/runtime/model.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus {
namespace {

using FieldValue = std::variant<bool, std::int64_t, float, std::string, std::vector<std::int64_t>,
                                std::vector<float>, ElementType, PartialShape, Tensor, Body>;

std::vector<std::pair<std::string, FieldValue>> field_values(const Op& op) {
  std::vector<std::pair<std::string, FieldValue>> values;
  op.edited(Fields([&](std::string_view name, Fields::Pointer field) {
    values.emplace_back(name, std::visit([](const auto* value) { return FieldValue(*value); }, field));
  }));
  return values;
}

struct FieldPrinter {
  std::string operator()(const Body& body) const { return body ? message("'{}'", body->name()) : "null"; }
  std::string operator()(const std::vector<float>& values) const {
    std::string text;
    for (const float value : values) text += message("{}{}", text.empty() ? "" : ",", value);
    return message("{{{}}}", text);
  }
  std::string operator()(const auto& value) const { return message("{}", value); }
};

bool same_field(const FieldValue& a, const FieldValue& b) {
  const auto* first = std::get_if<Body>(&a);
  const auto* second = std::get_if<Body>(&b);
  if (first != nullptr && second != nullptr && *first && *second) return same_graph(**first, **second);
  return a == b;
}

/// The shape with every empty or dynamic dimension replaced by 1.
Shape extent_of(const PartialShape& shape) {
  Shape sizes;
  for (const Dimension size : shape.dimensions())
    sizes.push_back(size.is_static() && size != 0 ? size.size() : 1);
  return sizes;
}

bool is_small(const TensorInfo& info) {
  return info.shape.is_static() && element_count(extent_of(info.shape)) <= TensorInfo::max_inferred_elements;
}

/// Whether shape inference may use this input's value. An empty tensor with huge dimensions is excluded:
/// it takes no space in a file, but an op may still loop over those dimensions.
bool has_usable_value(const TensorInfo& info) {
  return info.value && (info.value.size() > 0 || is_small(info));
}

bool has_value(const TensorInfo& info) { return static_cast<bool>(info.value); }

std::vector<Tensor> allocate(Infos infos) {
  std::vector<Tensor> tensors;
  for (const TensorInfo& info : infos) {
    tensors.emplace_back(info.type, info.shape.is_static() ? info.shape.to_shape() : Shape{0});
  }
  return tensors;
}

/// Propagates partly known values through an op that only rearranges the elements of its first `moved`
/// inputs. The op runs twice: on the values, and on flags that say which of them are known.
void propagate_partial_values(const Op& op, std::size_t moved, Infos inputs, std::span<TensorInfo> outputs) {
  std::vector<Tensor> values;
  std::vector<Tensor> flags;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& input = inputs[i];
    if (i >= moved) {
      if (!input.value) return;
      values.push_back(input.value);
      flags.push_back(input.value);
      continue;
    }
    if (!is_integer(input.type) || !is_small(input)) return;
    std::vector<std::int64_t> numbers;
    std::vector<bool> known;
    for (const auto entries = input.integers(); const auto& entry : entries.value()) {
      numbers.push_back(entry.value_or(0));
      known.push_back(entry.has_value());
    }
    values.emplace_back(input.type, input.shape.to_shape()).assign(numbers);
    flags.emplace_back(input.type, input.shape.to_shape()).assign(known);
  }
  if (!std::ranges::all_of(outputs, is_integer, &TensorInfo::type)) return;
  const std::vector<Tensor> moved_values = allocate(outputs);
  const std::vector<Tensor> moved_flags = allocate(outputs);
  op.evaluate(values, moved_values);
  op.evaluate(flags, moved_flags);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto numbers = moved_values[i].to_vector<std::int64_t>();
    const auto known = moved_flags[i].to_vector<std::int64_t>();
    if (std::ranges::count(known, 0) == 0) {
      outputs[i].value = moved_values[i];
      continue;
    }
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      outputs[i].partial_value.push_back(known[k] != 0 ? std::optional(numbers[k]) : std::nullopt);
    }
  }
}

}  // namespace

std::vector<TensorInfo> Op::infer(Infos inputs) const {
  std::vector<TensorInfo> outputs = self_->infer(inputs);
  // Reject a tensor over the size limits before it is allocated, or the next op computes with its dimensions.
  for (const TensorInfo& output : outputs) {
    if (!output.shape.has_rank()) continue;
    byte_size(output.type, output.shape.is_static() ? output.shape.to_shape() : extent_of(output.shape));
  }
  if (inputs.empty() || outputs.empty() || !std::ranges::all_of(outputs, is_small)) return outputs;
  if (std::ranges::any_of(outputs, has_value)) return outputs;
  if (std::ranges::all_of(inputs, has_usable_value)) {
    // Do not evaluate these here: a Loop might never end, and a variable's value can differ from its
    // initialiser.
    if (as<op::ReadValue>() != nullptr || !bodies().empty()) return outputs;
    std::vector<Tensor> values;
    for (const TensorInfo& input : inputs) values.push_back(input.value);
    const std::vector<Tensor> results = allocate(outputs);
    evaluate(values, results);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].value = results[i];
  } else if (self_->moved_inputs() > 0) {
    propagate_partial_values(*this, self_->moved_inputs(), inputs, outputs);
  }
  return outputs;
}

void Op::evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const {
  if (run_body) return self_->evaluate(inputs, outputs, run_body);
  self_->evaluate(inputs, outputs, [this](std::size_t body, Tensors arguments) {
    return evaluate_body(*bodies().at(body), arguments);
  });
}

std::vector<Tensor> Op::run(Tensors inputs, const RunBody& run_body) const {
  std::vector<TensorInfo> infos;
  for (const Tensor& input : inputs) infos.push_back(TensorInfo::of(input));
  infos = self_->infer(infos);
  std::vector<Tensor> outputs = allocate(infos);
  if (infos.empty() || !std::ranges::all_of(infos, has_no_elements)) evaluate(inputs, outputs, run_body);
  return outputs;
}

std::vector<Body> Op::bodies() const {
  std::vector<Body> found;
  edited(Fields([&](std::string_view, Fields::Pointer field) {
    if (auto* const* body = std::get_if<Body*>(&field)) found.push_back(**body);
  }));
  return found;
}

bool Op::operator==(const Op& other) const {
  if (self_->type() != other.self_->type() || name() != other.name()) return false;
  return std::ranges::equal(field_values(*this), field_values(other),
                            [](const auto& a, const auto& b) { return same_field(a.second, b.second); });
}

std::string to_string(const Op& op) {
  std::string text;
  for (const auto& [name, value] : field_values(op)) {
    text += message("{}{}={}", text.empty() ? "" : ", ", name, std::visit(FieldPrinter{}, value));
  }
  return text.empty() ? std::string(op.name()) : message("{}({})", op.name(), text);
}

void expect_inputs(Infos inputs, std::size_t least, std::size_t most) {
  check(inputs.size() >= least, "expected at least {} inputs, found {}", least, inputs.size());
  check(inputs.size() <= most, "expected at most {} inputs, found {}", most, inputs.size());
}

}  // namespace ocellus
