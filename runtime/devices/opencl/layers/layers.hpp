// A layer is the kernel of one node: it packs the weights, works out the arguments, and launches what is in
// kernels/.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"
#include "runtime/devices/opencl/command_queue.hpp"

namespace ocellus {
struct Pictures;
}

namespace ocellus::opencl {

#include "runtime/devices/opencl/kernels/arguments.h"

using lowering::divide_up;
using lowering::product;
using lowering::static_shape;
using Layer = std::unique_ptr<Kernel>;
using Locations = QueuedKernel::Locations;

/// What a layer is made from.
struct Site {
  const Node& node;
  Context& context;
  WeightCache& cache;

  Shape input_shape(std::size_t index = 0) const { return static_shape(node.input(index)); }
  Shape output_shape(std::size_t index = 0) const { return node.output_info(index).shape.to_shape(); }
  /// The rearranged weights on the device, where the plans for other shapes find them too.
  Location packed(const Tensor& source, const std::string& form, const std::function<Tensor()>& pack) const;
  /// The inputs from `first` on that are constants, for Kernel::Traits::absorbed_inputs.
  std::vector<std::size_t> constants_from(std::size_t first) const;
};

struct Family {
  /// By its op and types, whether or not the graph has been lowered.
  bool (*takes)(const Node& node);
  /// Null for the rare shapes that no kernel fits.
  Layer (*make)(const Site& site);
};

extern const Family convolution_family;
extern const Family elementwise_family;
extern const Family image_family;
extern const Family matmul_family;
extern const Family movement_family;
extern const Family recurrent_family;
extern const Family reduction_family;
/// Pooling, resizing with interpolation, and convolutions that have no packed weights.
extern const Family window_family;

using Enqueue = std::function<void(CommandQueue& queue, Locations inputs, Locations outputs)>;
Layer make_layer(Kernel::Traits traits, Enqueue enqueue);

/// Takes out of each lowering::Fused what the kernels cannot do as they store.
void shorten_tails(const Model& model);
/// Uploads the pictures' own bytes, and makes their tensors on the device. False if it cannot.
bool send_pictures(CommandQueue& queue, const Pictures& pictures, const Location& tensors);

/// A size as the kernels take it. One that does not fit is Unsupported.
int narrow(std::int64_t value);
inline int pitch_of(const Location& location) { return narrow(location.pitch); }
/// In elements, and 0 along axes of size 1. With a larger `rank`, as broadcasting adds axes.
Shape strides_at(const Shape& shape, std::int64_t pitch, std::size_t rank);
Shape dense_strides(const Shape& shape, std::size_t rank);
/// Whether a Walk has room for these axes.
bool can_walk(const Shape& shape);
/// Over `shape`, with the axes joined that lie alike in all the tensors.
Walk walk_over(const Shape& shape, std::initializer_list<Shape> strides);
/// Waits for the queue, and gives the integers that an input holds.
Shape read_integers(CommandQueue& queue, const Location& location, const TensorInfo& input);

}  // namespace ocellus::opencl
