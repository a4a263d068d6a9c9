// A layer is the kernel of one node: it packs the weights, works out the arguments, and launches what is in
// kernels/.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"
#include "runtime/devices/opencl/command_queue.hpp"

namespace ocellus {
struct DeferredImages;
}

namespace ocellus::opencl {

#include "runtime/devices/opencl/kernels/arguments.h"

using lowering::divide_up;
using lowering::product;
using lowering::static_shape;
using Layer = std::unique_ptr<Kernel>;
using Locations = QueuedKernel::Locations;

/// Everything that is needed to create a layer.
struct LayerSpec {
  const Node& node;
  Context& context;
  WeightCache& cache;
  /// Whether weights may be kept in f16.
  bool half_precision = false;

  Shape input_shape(std::size_t index = 0) const { return static_shape(node.input(index)); }
  Shape output_shape(std::size_t index = 0) const { return node.output_info(index).shape.to_shape(); }
  /// Packs the weights and uploads them. The result is cached, so execution plans for other input shapes
  /// share it. `form` names the packed layout in the cache's key.
  Location packed(const Tensor& source, const std::string& form, const std::function<Tensor()>& pack) const;
  /// The inputs from `first` on that are constants, for Kernel::Traits::absorbed_inputs.
  std::vector<std::size_t> constants_from(std::size_t first) const;
};

/// Creates the layers for one group of ops.
struct LayerFactory {
  /// Whether the node's op and element types are supported. It works both before and after lowering.
  bool (*supports)(const Node& node);
  /// Returns null for the rare shapes that no kernel supports.
  Layer (*make)(const LayerSpec& spec);
};

extern const LayerFactory convolution_factory;
extern const LayerFactory elementwise_factory;
extern const LayerFactory image_factory;
extern const LayerFactory matmul_factory;
extern const LayerFactory movement_factory;
extern const LayerFactory recurrent_factory;
extern const LayerFactory reduction_factory;
/// Pooling, resizing with interpolation, and convolutions that have no packed weights.
extern const LayerFactory window_factory;

using Enqueue = std::function<void(CommandQueue& queue, Locations inputs, Locations outputs)>;
Layer make_layer(Kernel::Traits traits, Enqueue enqueue);

/// Moves the epilogue steps that the kernels cannot apply out of each Fused node, into separate nodes.
void limit_epilogues(const Model& model);
/// Uploads the images' raw pixels and converts them to tensors on the device. Returns false if their layout
/// is not supported.
bool upload_images(CommandQueue& queue, const DeferredImages& images, const Location& tensors);

/// Converts a size to the int that kernels take. Throws Unsupported if it does not fit.
int narrow(std::int64_t value);
inline int pitch_of(const Location& location) { return narrow(location.pitch); }
/// The strides in elements, with 0 for axes of size 1. A larger `rank` adds leading axes, as in broadcasting.
Shape strides_at(const Shape& shape, std::int64_t pitch, std::size_t rank);
Shape dense_strides(const Shape& shape, std::size_t rank);
/// Whether a LoopNest has room for these axes.
bool fits_loop_nest(const Shape& shape);
/// Builds loops over `shape`, merging neighbouring axes that are contiguous in all the tensors.
LoopNest make_loop_nest(const Shape& shape, std::initializer_list<Shape> strides);
/// Waits for the queue, and then reads an integer input back to the host.
Shape read_integers(CommandQueue& queue, const Location& location, const TensorInfo& input);

}  // namespace ocellus::opencl
