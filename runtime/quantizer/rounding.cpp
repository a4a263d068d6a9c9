// A filter's inputs are correlated, so the weights that are rounded later can make up for the errors of the
// earlier ones, as in GPTQ (Frantar and others, 2023). The bias then takes up the mean of what error is left.
#include "runtime/quantizer/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <span>

#include "runtime/core/parallel.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/quantizer/statistics.hpp"

namespace ocellus::quantizer {
namespace {

/// Picks random patches: the elements of a layer's input that give one of its output positions.
class PatchSampler {
 public:
  static constexpr std::int64_t in_padding = -1;

  PatchSampler(const Layer& layer, const Shape& input) : strides_(strides_of(input)), axis_(layer.axis) {
    const auto* convolution = layer.node->as<op::Convolution>();
    if (convolution == nullptr) {
      batch_ = element_count(input) / input[axis_];
      return;
    }
    batch_ = input[0];
    size_.assign(input.begin() + 2, input.end());
    const Shape weights = layer.node->input(1).shape().to_shape();
    window_ = convolution->window.resolved(size_, {weights.begin() + 2, weights.end()});
    for (std::size_t axis = 0; axis < size_.size(); ++axis) {
      const std::int64_t padded = size_[axis] + window_.pads_begin[axis] + window_.pads_end[axis];
      output_.push_back((padded - window_.extent(axis, window_.kernel[axis])) / window_.strides[axis] + 1);
    }
  }

  std::int64_t positions() const { return batch_ * element_count(output_); }
  std::int64_t channel_stride() const { return strides_[axis_]; }

  /// The offset of each tap in the first channel.
  Shape pick(std::minstd_rand& random) const {
    const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };
    Shape taps{below(batch_) * strides_[axis_ - 1]};
    for (std::size_t axis = 0; axis < size_.size(); ++axis) {
      const std::int64_t start = below(output_[axis]) * window_.strides[axis] - window_.pads_begin[axis];
      Shape longer;
      for (const std::int64_t tap : taps) {
        for (std::int64_t k = 0; k < window_.kernel[axis]; ++k) {
          const std::int64_t at = start + k * window_.dilations[axis];
          const bool is_inside = tap != in_padding && at >= 0 && at < size_[axis];
          longer.push_back(is_inside ? tap + at * strides_[axis + 2] : in_padding);
        }
      }
      taps = std::move(longer);
    }
    return taps;
  }

 private:
  Shape strides_;
  std::size_t axis_;
  std::int64_t batch_ = 0;
  Shape size_;
  Shape output_;
  op::Window window_;
};

/// Overwrites the lower triangle of a symmetric matrix with its Cholesky factor. No pivot is below `least`.
void factorize(std::vector<double>& matrix, std::size_t size, double least) {
  for (std::size_t i = 0; i < size; ++i) {
    double* const row = &matrix[i * size];
    for (std::size_t j = 0; j <= i; ++j) {
      const double* const other = &matrix[j * size];
      double rest = row[j];
      for (std::size_t k = 0; k < j; ++k) rest -= row[k] * other[k];
      row[j] = i == j ? std::sqrt(std::max(rest, least)) : rest / other[j];
    }
  }
}

/// A column is one tap of one input channel. Its values are counted in steps of that channel.
class LayerRounder {
 public:
  LayerRounder(Layer& layer, const Scheme& scheme, std::size_t samples)
      : layer_(&layer),
        scheme_(&scheme),
        samples_(samples),
        taps_(layer.has_weights() ? static_cast<std::size_t>(layer.filters.shape()[2]) : 0),
        depth_(layer.has_weights() ? taps_ * static_cast<std::size_t>(layer.filters.shape()[1]) : 0),
        exact_sums_(layer.inputs.size() * taps_),
        rounded_sums_(exact_sums_.size()) {
    // Correlations are kept only within blocks of columns, so that time and memory grow linearly.
    constexpr std::size_t max_block = 144;
    for (std::size_t group = 0; group < exact_sums_.size(); group += depth_) {
      for (std::size_t first = 0; first < depth_; first += max_block) {
        const std::size_t size = std::min(max_block, depth_ - first);
        blocks_.push_back({group + first, size, std::vector<float>(size * size)});
      }
    }
  }

  void add(const Tensor& input) {
    if (input.size() == 0) return;
    const PatchSampler sampler(*layer_, input.shape());
    layer_->positions += static_cast<double>(sampler.positions()) / static_cast<double>(samples_);
    if (!layer_->has_weights() || sampler.positions() <= 0) return;
    constexpr std::size_t wanted_patches = 4096;
    const std::size_t count =
        std::min(wanted_patches / samples_ + 1, static_cast<std::size_t>(sampler.positions()));
    std::vector<Shape> patches(count);
    for (Shape& patch : patches) patch = sampler.pick(random_);
    patches_ += static_cast<double>(count);

    std::vector<float> columns;
    std::vector<float> products;
    for (Block& block : blocks_) {
      columns.resize(block.size * count);
      products.resize(block.products.size());
      for (std::size_t i = 0; i < block.size; ++i) {
        const auto channel = static_cast<std::int64_t>((block.first + i) / taps_);
        read_column(block.first + i, input.data<float>() + channel * sampler.channel_stride(), patches,
                    &columns[i * count]);
      }
      const auto size = static_cast<std::int64_t>(block.size);
      const op::MatrixView<float> matrix{columns.data(), size, static_cast<std::int64_t>(count)};
      op::multiply_matrices(matrix, matrix, true, {products.data(), size, size});
      std::ranges::transform(block.products, products, block.products.begin(), std::plus());
    }
  }

  void finish() {
    if (!layer_->has_weights()) return;
    const std::int64_t filters = layer_->filters.shape()[0];
    const Activation& input = scheme_->activations[layer_->inputs.front().activation];
    // Any two pixels may be bright, so their weights get 7 bits; see scale_for_pairs().
    const double top = input.port.node()->is<op::Parameter>() ? 63 : 127;
    layer_->levels = Tensor(ElementType::i8, layer_->filters.shape());
    std::vector<double> scales;
    for (std::int64_t filter = 0; filter < filters; ++filter) {
      double largest = 0;
      for (std::size_t i = 0; i < depth_; ++i)
        largest = std::max(largest, std::abs(weight(filter, layer_->first_input(filter) * taps_ + i)));
      scales.push_back(std::max({largest / top, scale_for_pairs(filter), input.output_step * 1e-20}));
      layer_->scales.push_back(static_cast<float>(scales.back() / input.output_step));
    }
    const std::int64_t in_group = filters / layer_->groups;
    for (const Block& block : blocks_) {
      const std::vector<double> factor = covariance_factor(block);
      const std::int64_t first = static_cast<std::int64_t>(block.first / depth_) * in_group;
      for (std::int64_t filter = first; filter < first + in_group; ++filter)
        round_block(block, factor, filter, scales[static_cast<std::size_t>(filter)], top);
    }
  }

 private:
  struct Block {
    std::size_t first = 0;
    std::size_t size = 0;
    /// The sums of the products of each two columns, less their centres.
    std::vector<float> products;
  };

  Channel channel_of(std::size_t column) const { return layer_->inputs[column / taps_]; }
  /// A value near the column's mean, without which sums of products in f32 would lose the covariance.
  float centre(std::size_t column) const {
    return scheme_->statistics(channel_of(column)).mean / scheme_->step(channel_of(column));
  }
  std::size_t weight_index(std::int64_t filter, std::size_t column) const {
    return static_cast<std::size_t>(filter) * depth_ + column % depth_;
  }
  double weight(std::int64_t filter, std::size_t column) const {
    return double{layer_->filters.data<float>()[weight_index(filter, column)]} *
           scheme_->step(channel_of(column));
  }

  /// Without VNNI, OpenVINO adds the products of two adjacent channels in 16 bits. Returns the least scale of
  /// a filter's weights at which those sums rarely saturate.
  double scale_for_pairs(std::int64_t filter) const {
    const auto product = [&](std::size_t column) {
      const Channel channel = channel_of(column);
      const float spread = 3 * std::sqrt(scheme_->statistics(channel).variance) / scheme_->step(channel);
      const float level =
          static_cast<float>(scheme_->activations[channel.activation].zero) + centre(column) + spread;
      return weight(filter, column) * std::min<float>(level, top_level);
    };
    const std::size_t first = layer_->first_input(filter) * taps_;
    double largest = 0;
    for (std::size_t pair = first; pair + 2 * taps_ <= first + depth_; pair += 2 * taps_) {
      for (std::size_t column = pair; column < pair + taps_; ++column)
        largest = std::max(largest, std::abs(product(column) + product(column + taps_)));
    }
    return largest / INT16_MAX;
  }

  void read_column(std::size_t column, const float* channel, const std::vector<Shape>& patches,
                   float* values) {
    const float inverse = 1 / scheme_->step(channel_of(column));
    const auto lowest = static_cast<float>(-scheme_->activations[channel_of(column).activation].zero);
    const float middle = centre(column);
    const std::size_t tap = column % taps_;
    for (const Shape& patch : patches) {
      const float exact = patch[tap] == PatchSampler::in_padding ? 0 : channel[patch[tap]] * inverse;
      const float rounded = std::rint(std::clamp(exact, lowest, lowest + top_level));
      exact_sums_[column] += exact;
      rounded_sums_[column] += rounded;
      *values++ = rounded - middle;
    }
  }

  std::vector<double> covariance_factor(const Block& block) const {
    const double count = std::max(patches_, 1.0);
    std::vector<double> means;
    for (std::size_t column = block.first; column < block.first + block.size; ++column)
      means.push_back(rounded_sums_[column] / count - centre(column));
    std::vector<double> matrix(block.products.size());
    double trace = 0;
    for (std::size_t i = 0; i < block.size; ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        matrix[i * block.size + j] = block.products[i * block.size + j] / count - means[i] * means[j];
      trace += std::abs(matrix[i * block.size + i]);
    }
    // Few patches show correlations that are not there, so they are trusted less.
    const auto size = static_cast<double>(block.size);
    const double damping = (0.01 + size / count) * trace / size + 1e-3;
    for (std::size_t i = 0; i < block.size; ++i) matrix[i * block.size + i] += damping;
    factorize(matrix, block.size, damping);
    return matrix;
  }

  /// With the covariance L L', the errors e of the weights give the noise |L' e|^2. Each term of that depends
  /// on one weight and on those after it, so the weights are chosen from the last to the first.
  void round_block(const Block& block, const std::vector<double>& factor, std::int64_t filter, double scale,
                   double top) {
    std::vector<double> carried(block.size);
    double shift = 0;
    for (std::size_t i = block.size; i-- > 0;) {
      const std::size_t column = block.first + i;
      const double* const row = &factor[i * block.size];
      const double exact = weight(filter, column);
      const double level = std::clamp(std::rint((exact + carried[i] / row[i]) / scale), -top, top);
      layer_->levels.data<std::int8_t>()[weight_index(filter, column)] = static_cast<std::int8_t>(level);
      for (std::size_t k = 0; k < i; ++k) carried[k] += (exact - level * scale) * row[k];
      shift += exact * exact_sums_[column] - level * scale * rounded_sums_[column];
    }
    layer_->bias[static_cast<std::size_t>(filter)] += static_cast<float>(shift / std::max(patches_, 1.0));
  }

  Layer* layer_;
  const Scheme* scheme_;
  std::size_t samples_;
  std::size_t taps_;
  /// The number of columns that one filter reads.
  std::size_t depth_;
  std::vector<double> exact_sums_;
  std::vector<double> rounded_sums_;
  std::vector<Block> blocks_;
  double patches_ = 0;
  std::minstd_rand random_;
};

}  // namespace

void round_weights(const Model& model, const Calibration& calibration, Scheme& scheme) {
  Ports inputs;
  std::vector<LayerRounder> rounders;
  for (Layer& layer : scheme.layers) {
    inputs.push_back(layer.node->input(0));
    rounders.emplace_back(layer, scheme, calibration.samples.size());
  }
  observe(model, inputs, calibration, "measuring correlations",
          [&](std::size_t index, const Tensor& input) { rounders[index].add(input); });
  calibration.progress("rounding the weights");
  run_parts(static_cast<int>(rounders.size()),
            [&](int part) { rounders[static_cast<std::size_t>(part)].finish(); });
}

}  // namespace ocellus::quantizer
