// Giving each channel its own step makes the activations more exact, but makes a filter's weights more
// uneven, and so less exact. As in SmoothQuant (Xiao and others, 2023), a strength from 0 to 1 divides the
// burden. Here it is chosen for each group, as the one with the least estimated noise in the layers' outputs.
#include "runtime/quantizer/grids.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/reduction.hpp"

namespace ocellus::quantizer {
namespace {

float median_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

template <class Value>
std::vector<float> of_channels(const Activation& activation, const Value& value) {
  std::vector<float> values(activation.channels.size());
  std::ranges::transform(activation.channels, values.begin(), value);
  return values;
}

bool has_even_channels(const Activation& activation) {
  const std::vector<float> ranges =
      of_channels(activation, [](const ChannelStatistics& channel) { return channel.high - channel.low; });
  return std::ranges::max(ranges) <= 3 * median_of(ranges);
}

/// OpenVINO's CPU plugin fuses a scale for each channel into a reduction before it, and takes the wrong axis
/// if the reduction drops some.
bool follows_dropped_axes(const Port& port) {
  const Node* node = port.node().get();
  while (node->is<op::Unary>() || node->is<op::Binary>())
    node =
        node->input(node->input(0).node()->is<op::Constant>() ? node->inputs().size() - 1 : 0).node().get();
  return node->is<op::Reduce>() && !node->as<op::Reduce>()->keep_dims;
}

std::set<std::size_t> activations_of(const Layer& layer) {
  std::set<std::size_t> all;
  for (const Channel& channel : layer.inputs) all.insert(channel.activation);
  return all;
}

/// Estimates the noise in a layer's outputs, relative to their variance, as if its inputs were independent.
class NoiseModel {
 public:
  NoiseModel(const Layer& layer, const Scheme& scheme) : layer_(&layer) {
    const Shape& shape = layer.filters.shape();
    std::vector<double> energies;
    const float* weight = layer.filters.data<float>();
    for (std::int64_t filter = 0; filter < shape[0]; ++filter) {
      double& signal = signals_.emplace_back();
      for (const Channel& channel : channels_read_by(filter)) {
        double& energy = energies.emplace_back();
        float& peak = peaks_.emplace_back();
        for (std::int64_t tap = 0; tap < shape[2]; ++tap, ++weight) {
          energy += double{*weight} * *weight;
          peak = std::max(peak, std::abs(*weight));
        }
        signal += energy * scheme.statistics(channel).variance;
      }
    }
    // The floor keeps filters that give almost nothing from deciding.
    const double floor = 0.005 * std::reduce(signals_.begin(), signals_.end()) + 1e-30;
    gains_.resize(layer.inputs.size());
    const double* energy = energies.data();
    for (std::int64_t filter = 0; filter < shape[0]; ++filter) {
      double& signal = signals_[static_cast<std::size_t>(filter)];
      signal = signal * static_cast<double>(shape[0]) + floor;
      for (double& gain : std::span(gains_).subspan(layer.first_input(filter), width()))
        gain += *energy++ / signal;
    }
  }

  const Layer& layer() const { return *layer_; }
  /// The noise for each input channel whose step is 1.
  const std::vector<double>& gains() const { return gains_; }

  double noise(const Scheme& scheme) const {
    // Compensated rounding removes about half of the weights' noise.
    const double weight_noise = 0.5 * static_cast<double>(layer_->filters.shape()[2]) / (127 * 127);
    double sum = 0;
    for (std::size_t i = 0; i < gains_.size(); ++i)
      sum += gains_[i] * std::pow(scheme.step(layer_->inputs[i]), 2);
    const float* peak = peaks_.data();
    for (std::int64_t filter = 0; filter < std::ssize(signals_); ++filter) {
      double largest = 0;
      double variance = 0;
      for (const Channel& channel : channels_read_by(filter)) {
        const double step = scheme.step(channel);
        largest = std::max(largest, *peak++ * step);
        variance += scheme.statistics(channel).variance / (step * step);
      }
      sum += weight_noise * largest * largest * variance / signals_[static_cast<std::size_t>(filter)];
    }
    return sum;
  }

 private:
  std::size_t width() const { return static_cast<std::size_t>(layer_->filters.shape()[1]); }
  std::span<const Channel> channels_read_by(std::int64_t filter) const {
    return std::span(layer_->inputs).subspan(layer_->first_input(filter), width());
  }

  const Layer* layer_;
  /// The largest weight for each filter and channel.
  std::vector<float> peaks_;
  std::vector<double> signals_;
  std::vector<double> gains_;
};

/// The activations that share a zero point, and the layers that read them.
class Group {
 public:
  /// An `unscaled` activation comes out of its FakeQuantize with its true values.
  void add_member(Scheme& scheme, std::size_t index, bool unscaled) {
    Activation& activation = scheme.activations[index];
    activation.steps.resize(activation.channels.size());
    members_[index] = {&activation, unscaled, std::vector<double>(activation.channels.size(), 1e-30)};
  }

  void add_reader(NoiseModel reader) {
    for (std::size_t i = 0; i < reader.gains().size(); ++i) {
      const Channel channel = reader.layer().inputs[i];
      members_.at(channel.activation).gains[channel.index] += reader.gains()[i];
    }
    readers_.push_back(std::move(reader));
  }

  void choose_grid(const Scheme& scheme) {
    float best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (const float strength : {0.0F, 0.25F, 0.5F, 0.75F, 1.0F}) {
      set_grid(strength);
      double noise = 0;
      for (const NoiseModel& reader : readers_) noise += reader.noise(scheme);
      // A lower strength leaves more headroom, so a higher one has to be clearly better.
      if (noise >= 0.9 * least) continue;
      least = noise;
      best = strength;
    }
    set_grid(best);
  }

 private:
  struct Member {
    Activation* activation = nullptr;
    bool is_unscaled = false;
    std::vector<double> gains;
  };

  /// How far a channel must reach below and above 0.
  struct Reach {
    float down = 0;
    float up = 0;
    double gain = 0;
    /// The reach of the widest channel of its tensor.
    float widest_down = 0;
    float widest_up = 0;

    float step(int zero) const {
      constexpr float smallest = 1e-10F;
      const auto over = [](float reach, int levels) {
        return reach > 0 ? reach / static_cast<float>(levels) : 0;
      };
      return std::max({over(down, zero), over(up, top_level - zero), smallest});
    }
  };

  std::vector<Reach> reaches(float strength) const {
    const auto widen = [](Reach& reach, const Activation& activation) {
      for (const ChannelStatistics& channel : activation.channels)
        reach = {std::max(reach.down, -channel.low), std::max(reach.up, channel.high)};
    };
    Reach unscaled;
    for (const auto& [index, member] : members_) {
      if (member.is_unscaled || strength == 0) widen(unscaled, *member.activation);
    }
    std::vector<Reach> all;
    for (const auto& [index, member] : members_) {
      Reach whole = member.is_unscaled || strength == 0 ? unscaled : Reach();
      widen(whole, *member.activation);
      const float own_share = member.is_unscaled ? 0 : strength;
      // A channel that was always 0 would otherwise get no range at all.
      const auto between = [&](float own, float widest) {
        return std::pow(std::max(own, widest / 4096), own_share) * std::pow(widest, 1 - own_share);
      };
      for (std::size_t i = 0; i < member.gains.size(); ++i) {
        const ChannelStatistics& channel = member.activation->channels[i];
        all.push_back({between(-channel.low, whole.down), between(channel.high, whole.up), member.gains[i],
                       whole.down, whole.up});
      }
    }
    add_headroom(all);
    return all;
  }

  /// Other pictures excite channels that the samples left quiet. So a channel's range is widened for as long
  /// as its noise stays well below the mean.
  static void add_headroom(std::vector<Reach>& all) {
    double noise = 0;
    for (const Reach& reach : all) noise += reach.gain * std::pow(reach.down + reach.up, 2);
    const double affordable = 0.2 * noise / static_cast<double>(all.size());
    for (Reach& reach : all) {
      const float widest = reach.widest_down + reach.widest_up;
      if (widest <= 0) continue;
      const auto share = static_cast<float>(std::min(std::sqrt(affordable / reach.gain) / widest, 1.0));
      reach.down = std::max(reach.down, share * reach.widest_down);
      reach.up = std::max(reach.up, share * reach.widest_up);
    }
  }

  static int best_zero(const std::vector<Reach>& all) {
    const bool goes_down = std::ranges::max(all, {}, &Reach::down).down > 0;
    int best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (int zero = 1; zero < top_level && goes_down; ++zero) {
      double noise = 0;
      for (const Reach& reach : all) noise += reach.gain * reach.step(zero) * reach.step(zero);
      if (noise >= least) continue;
      least = noise;
      best = zero;
    }
    return best;
  }

  void set_grid(float strength) {
    const std::vector<Reach> all = reaches(strength);
    const int zero = best_zero(all);
    float largest = 0;
    float unscaled = 0;
    const Reach* reach = all.data();
    for (const auto& [index, member] : members_) {
      for (float& step : member.activation->steps) {
        step = (reach++)->step(zero);
        largest = std::max(largest, step);
      }
      if (member.is_unscaled) unscaled = member.activation->steps.front();
    }
    for (const auto& [index, member] : members_) {
      member.activation->zero = zero;
      member.activation->output_step = unscaled > 0 ? unscaled : largest;
    }
  }

  std::map<std::size_t, Member> members_;
  std::vector<NoiseModel> readers_;
};

}  // namespace

void choose_grids(std::pair<float, float> input_range, Scheme& scheme) {
  std::set<std::size_t> unscaled;
  for (std::size_t i = 0; i < scheme.activations.size(); ++i) {
    Activation& activation = scheme.activations[i];
    if (follows_dropped_axes(activation.port)) unscaled.insert(i);
    if (!activation.port.node()->is<op::Parameter>()) continue;
    unscaled.insert(i);
    for (ChannelStatistics& channel : activation.channels) {
      channel.low = std::min(input_range.first, 0.0F);
      channel.high = std::max(input_range.second, 0.0F);
    }
  }
  std::erase_if(scheme.layers, [&](const Layer& layer) {
    return !layer.has_weights() && !std::ranges::all_of(activations_of(layer), [&](std::size_t index) {
      return has_even_channels(scheme.activations[index]);
    });
  });
  // A sum has no weights that could undo a scale.
  for (const Layer& layer : scheme.layers) {
    if (!layer.has_weights()) unscaled.merge(activations_of(layer));
  }

  std::map<std::size_t, Group> groups;
  for (std::size_t i = 0; i < scheme.activations.size(); ++i)
    groups[scheme.activations[i].group].add_member(scheme, i, unscaled.contains(i));
  for (const Layer& layer : scheme.layers) {
    if (layer.has_weights())
      groups[scheme.activations[layer.inputs.front().activation].group].add_reader({layer, scheme});
  }
  for (auto& [root, group] : groups) group.choose_grid(scheme);
}

}  // namespace ocellus::quantizer
