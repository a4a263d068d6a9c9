#include "runtime/quantizer/quantizer.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/passes/constant_folding.hpp"
#include "runtime/passes/simplify.hpp"
#include "runtime/quantizer/assembly.hpp"
#include "runtime/quantizer/grids.hpp"
#include "runtime/quantizer/placement.hpp"
#include "runtime/quantizer/rounding.hpp"
#include "runtime/quantizer/search.hpp"
#include "runtime/quantizer/statistics.hpp"

namespace ocellus::quantizer {
namespace {

/// IR has no op for quantised weights: they are a constant of bytes, converted to float.
bool converts_byte_weights(const Node& node) {
  if (node.type_name() != "Convert" || !is_float(node.output_info().type)) return false;
  const Port& source = node.input(0);
  return source.node()->is<op::Constant>() && source.type() == ElementType::i8;
}

double cost_of(const Layer& layer) {
  // Moving an element through memory takes about as long as this many multiplications.
  constexpr double element_cost = 16;
  return layer.multiplications() + element_cost * layer.positions * static_cast<double>(layer.inputs.size());
}

}  // namespace

bool is_quantized(const Model& model) {
  return std::ranges::any_of(model.ordered_nodes(), [](const NodePtr& node) {
    return node->is<op::FakeQuantize>() || node->is<op::Quantize>() || node->is<op::Dequantize>() ||
           converts_byte_weights(*node);
  });
}

Model prepare(const Model& model) {
  check(!is_quantized(model), "it is quantised already; give its float original");
  check(model.parameters().size() == 1 && model.sinks().empty(),
        "it keeps state between frames, and such a model cannot be quantised");
  Model prepared = model.clone();
  // An output may be known only by the name of a node that is about to be replaced.
  for (const Port& output : prepared.outputs()) {
    if (const std::string name = output.any_name(); !name.empty()) output.add_name(name);
  }
  fold_constants(prepared);
  simplify(prepared);
  check(!place_quantizers(prepared).layers.empty(),
        "it has no convolution or matrix product with f32 weights, so there is nothing to quantise");
  return prepared;
}

Quantized quantize(const Model& prepared, const Calibration& calibration) {
  Scheme scheme = place_quantizers(prepared);
  collect_statistics(prepared, calibration, scheme);
  choose_grids(calibration.input_range, scheme);
  round_weights(prepared, calibration, scheme);

  std::vector<double> costs(scheme.layers.size());
  std::ranges::transform(scheme.layers, costs.begin(), cost_of);
  const auto deviation = [&](const Selection& selection, Purpose purpose) {
    return calibration.deviation(assemble(prepared, scheme, selection), purpose);
  };
  const Selection chosen = choose_layers(costs, deviation, calibration.max_deviation, calibration.progress);

  Quantized result{assemble(prepared, scheme, chosen)};
  double all = 0;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Layer& layer = scheme.layers[i];
    if (!layer.has_weights()) continue;
    all += layer.multiplications();
    if (chosen[i]) {
      ++result.integer_layers;
      result.integer_share += layer.multiplications();
    } else {
      result.float_layers.push_back(layer.node->name().empty() ? layer.last->output().any_name()
                                                               : layer.node->name());
    }
  }
  if (all > 0) result.integer_share /= all;
  return result;
}

}  // namespace ocellus::quantizer
