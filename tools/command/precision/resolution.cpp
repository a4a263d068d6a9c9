#include "tools/command/precision/resolution.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/ops/quantization.hpp"

namespace ocellus::command {
namespace {

/// Empty unless it is a constant.
std::vector<double> constant_values(const Port& port) {
  return port.info().value ? port.info().value.to_vector<double>() : std::vector<double>();
}

/// Where the elements of a tensor differ in their resolution, the finest counts.
double finest(const std::vector<double>& steps) {
  return steps.empty() ? 0
                       : std::abs(std::ranges::min(steps, {}, [](double step) { return std::abs(step); }));
}

/// The steps of the grid that the node's output lies on, if it is quantised.
std::vector<double> steps_of(const Node& node) {
  if (node.is<op::Dequantize>()) return constant_values(node.input(1));
  std::vector<double> steps;
  if (const auto* const op = node.as<op::FakeQuantize>()) {
    const std::vector<double> low = constant_values(node.input(3));
    const std::vector<double> high = constant_values(node.input(4));
    for (std::size_t i = 0; low.size() == high.size() && i < low.size(); ++i)
      steps.push_back((high[i] - low[i]) / static_cast<double>(op->levels - 1));
  }
  return steps;
}

double resolution_of(const Node& node, double probability) {
  if (node.type_name() == "Sigmoid") return probability;
  if (node.type_name() == "Concat") {
    std::vector<double> parts;
    for (const Port& part : node.inputs()) parts.push_back(resolution_of(*part.node(), probability));
    return finest(parts);
  }
  // These only move or round their input's values, so they resolve no more than it does.
  constexpr std::array passes_on{"Result", "Convert", "Reshape",  "Squeeze",    "Unsqueeze",   "Transpose",
                                 "Slice",  "Split",   "Quantize", "Dequantize", "FakeQuantize"};
  if (std::ranges::count(passes_on, node.type_name()) == 0) return 0;
  return std::max(finest(steps_of(node)), resolution_of(*node.input(0).node(), probability));
}

}  // namespace

std::vector<double> output_resolutions(const Model& model, double probability) {
  std::vector<double> resolutions;
  for (const Port& output : model.outputs())
    resolutions.push_back(resolution_of(*output.node(), probability));
  return resolutions;
}

}  // namespace ocellus::command
