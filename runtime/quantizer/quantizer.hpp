// Post-training quantisation: turns a float model into one with 8-bit weights and FakeQuantize ops.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace quantizer {

/// A measurement either ranks a part of the model, for which a few samples do, or decides what is kept.
enum class Purpose : std::uint8_t { ranking, deciding };
/// Returns how far a model's results are from the float model's. It should grow in proportion to the noise.
using Deviation = std::function<double(const Model& candidate, Purpose purpose)>;
/// Is called between short pieces of work, and may throw to stop them.
using Progress = std::function<void(const std::string& activity)>;

struct Calibration {
  /// Values of the model's only input.
  std::vector<Tensor> samples;
  /// The least and the greatest value that the input can have, whether or not a sample has them.
  std::pair<float, float> input_range;
  Deviation deviation;
  double max_deviation = 0;
  Progress progress;
};

struct Quantized {
  Model model;
  /// These count the layers that have weights.
  std::size_t integer_layers = 0;
  std::vector<std::string> float_layers;
  /// The integer layers' share of the multiplications.
  double integer_share = 0;
};

/// Whether the model has quantised activations or weights.
bool is_quantized(const Model& model);
/// Returns a copy in the form that quantize() takes. Throws if there is nothing in it to quantise.
Model prepare(const Model& model);
/// Leaves as little work in float as keeps the deviation within its limit. That may be all of it.
Quantized quantize(const Model& prepared, const Calibration& calibration);

}  // namespace quantizer
}  // namespace ocellus
