#include "runtime/quantizer/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus::quantizer {
namespace {

/// The largest values of a series.
class Extremes {
 public:
  /// Smaller values need not be added.
  float floor() const { return floor_; }

  void add(float value) {
    values_.push_back(value);
    if (values_.size() == 2 * kept) trim();
  }

  float largest() const { return values_.empty() ? 0 : std::ranges::max(values_); }

  /// The limit at which clipping is expected to remove `excess` in all from another series of this length.
  /// That takes the tail to be exponential, so the limit may lie beyond every value that was seen.
  float limit(double excess) {
    trim();
    const auto count = static_cast<double>(values_.size());
    const double above = std::reduce(values_.begin(), values_.end(), 0.0) - count * floor_;
    if (above <= excess) return floor_;
    const double limit = floor_ + above / count * std::log(above / excess);
    // The fit allows too little for one outlier, and too much if the series is so short that it has no tail.
    return static_cast<float>(std::clamp(limit, values_.front() - excess, 1.5 * values_.front()));
  }

 private:
  static constexpr std::size_t kept = 32;

  void trim() {
    std::ranges::sort(values_, std::greater());
    if (values_.size() < kept) return;
    values_.resize(kept);
    floor_ = values_.back();
  }

  std::vector<float> values_;
  float floor_ = 0;
};

class ChannelObserver {
 public:
  void add(std::span<const float> values) {
    count_ += static_cast<double>(values.size());
    for (const float value : values) {
      if (value > highest_.floor()) [[unlikely]] {
        highest_.add(value);
      }
      if (-value > lowest_.floor()) [[unlikely]] {
        lowest_.add(-value);
      }
    }
    // The moments only steer choices, so some of the values are enough.
    constexpr std::size_t stride = 7;
    for (std::size_t i = 0; i < values.size(); i += stride) {
      sum_ += values[i];
      squares_ += double{values[i]} * values[i];
      ++summed_;
    }
  }

  /// Rounding N values in a range R has the squared error N (R / 255)^2 / 12. Setting its derivative against
  /// that of the clipping error gives the excess at which the total is least.
  ChannelStatistics statistics() {
    if (count_ == 0) return {};
    const double range = double{highest_.largest()} + lowest_.largest();
    const double excess = count_ * range / (12.0 * top_level * top_level);
    const double mean = sum_ / summed_;
    return {-lowest_.limit(excess), highest_.limit(excess), static_cast<float>(mean),
            static_cast<float>(std::max(squares_ / summed_ - mean * mean, 0.0))};
  }

 private:
  Extremes highest_;
  Extremes lowest_;
  double count_ = 0;
  double summed_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Divides the ports among several runs, each of which holds all of its ports' tensors in memory. Returns the
/// index at which each run ends.
std::vector<std::size_t> divide_by_memory(const Model& model, const Ports& ports, const Tensor& sample) {
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  const std::vector<TensorInfo> input{{sample.type(), sample.shape()}};
  std::vector<std::size_t> ends;
  std::size_t bytes = 0;
  const std::vector<TensorInfo> infos = infer_outputs(Model(ports, model.parameters()), input);
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const std::size_t size =
        infos[i].shape.is_static() ? byte_size(infos[i].type, infos[i].shape.to_shape()) : 0;
    if (bytes > 0 && bytes + size > max_bytes) {
      ends.push_back(i);
      bytes = 0;
    }
    bytes += size;
  }
  ends.push_back(ports.size());
  return ends;
}

}  // namespace

void observe(const Model& model, const Ports& ports, const Calibration& calibration,
             std::string_view activity, const std::function<void(std::size_t, const Tensor&)>& use) {
  const std::vector<Tensor>& samples = calibration.samples;
  const std::vector<std::size_t> ends =
      divide_by_memory(model, ports, std::ranges::max(samples, {}, &Tensor::size));
  std::size_t first = 0;
  std::size_t done = 0;
  for (const std::size_t end : ends) {
    Ports outputs;
    std::vector<std::size_t> output_of;
    for (const Port& port : std::span(ports).subspan(first, end - first)) {
      output_of.push_back(static_cast<std::size_t>(std::ranges::find(outputs, port) - outputs.begin()));
      if (output_of.back() == outputs.size()) outputs.push_back(port);
    }
    InferRequest request = Core().compile_model(Model(outputs, model.parameters())).create_infer_request();
    for (const Tensor& sample : samples) {
      calibration.progress(message("{}: {}%", activity, 100 * done++ / (samples.size() * ends.size())));
      const std::vector<Tensor> values = request.infer(std::vector{sample});
      run_parts(static_cast<int>(output_of.size()), [&](int part) {
        const auto index = static_cast<std::size_t>(part);
        use(first + index, values[output_of[index]]);
      });
    }
    first = end;
  }
}

void collect_statistics(const Model& model, const Calibration& calibration, Scheme& scheme) {
  Ports ports;
  std::vector<std::vector<ChannelObserver>> observers;
  for (const Activation& activation : scheme.activations) {
    ports.push_back(activation.port);
    observers.emplace_back(activation.channels.size());
  }
  observe(model, ports, calibration, "measuring ranges", [&](std::size_t index, const Tensor& tensor) {
    std::vector<ChannelObserver>& channels = observers[index];
    const auto run = static_cast<std::size_t>(strides_of(tensor.shape())[scheme.activations[index].axis]);
    for (std::span<const float> rest = tensor.values<float>(); !rest.empty();) {
      for (ChannelObserver& channel : channels) {
        channel.add(rest.first(run));
        rest = rest.subspan(run);
      }
    }
  });
  for (std::size_t i = 0; i < observers.size(); ++i) {
    Activation& activation = scheme.activations[i];
    std::ranges::transform(observers[i], activation.channels.begin(), &ChannelObserver::statistics);
    for (const ChannelStatistics& channel : activation.channels) {
      check(std::isfinite(channel.high - channel.low + channel.mean + channel.variance),
            "the float model computes infinity or NaN in '{}'", activation.port.any_name());
    }
  }
}

}  // namespace ocellus::quantizer
