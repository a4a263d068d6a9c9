// What the quantiser's stages know of a model. Each stage fills in more of it.
//
// A FakeQuantize may have an input range for each channel, but it has one output range. So it scales the
// channels to a common size as it rounds them, the weights that read them undo that scale, and the kernels
// see an ordinary tensor of bytes with one step and one zero point.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "ocellus/runtime/model.hpp"

namespace ocellus::quantizer {

inline constexpr int top_level = 255;

struct ChannelStatistics {
  /// The range to be kept, which includes 0.
  float low = 0;
  float high = 0;
  float mean = 0;
  float variance = 0;
};

/// A tensor that gets a FakeQuantize.
struct Activation {
  Port port;
  /// The axis of its channels.
  std::size_t axis = 1;
  /// Activations that are concatenated are in one group, which shares `zero` and `output_step`.
  std::size_t group = 0;
  std::vector<ChannelStatistics> channels;

  /// A value x of channel c has the level round(x / steps[c]) + zero, and comes out as (level - zero) *
  /// output_step.
  std::vector<float> steps;
  int zero = 0;
  float output_step = 1;
};

struct Channel {
  std::size_t activation = 0;
  std::size_t index = 0;
};

/// A convolution, a MatMul with constant weights, or an Add of two activations.
struct Layer {
  NodePtr node;
  /// The node that gives the layer's result. For a MatMul, that may be the Add of its bias.
  NodePtr last;
  /// Where each channel of its input comes from. An Add lists both inputs.
  std::vector<Channel> inputs;
  /// The axis of those channels.
  std::size_t axis = 1;
  /// The float weights as [filters, channels of a group, taps]. Null for an Add.
  Tensor filters;
  std::int64_t groups = 1;
  std::vector<float> bias;

  /// The mean number of output pixels or rows in a sample.
  double positions = 0;
  /// The rounded `filters`, in i8, and the value of one level for each filter.
  Tensor levels;
  std::vector<float> scales;

  bool has_weights() const { return static_cast<bool>(filters); }
  double multiplications() const { return filters ? positions * static_cast<double>(filters.size()) : 0; }
  /// The index in `inputs` of the first channel that a filter reads.
  std::size_t first_input(std::int64_t filter) const {
    return static_cast<std::size_t>(filter / (filters.shape()[0] / groups) * filters.shape()[1]);
  }
};

struct Scheme {
  std::vector<Activation> activations;
  /// Finds an activation by its port and its axis.
  std::map<std::pair<Port, std::size_t>, std::size_t> index;
  /// In topological order.
  std::vector<Layer> layers;

  const ChannelStatistics& statistics(Channel channel) const {
    return activations[channel.activation].channels[channel.index];
  }
  float step(Channel channel) const { return activations[channel.activation].steps[channel.index]; }
};

/// Whether each layer is to run in integers.
using Selection = std::vector<bool>;

}  // namespace ocellus::quantizer
