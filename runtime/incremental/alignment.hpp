// Finds the tensors that are feature maps spatially aligned with the input image. Incremental inference may
// recompute only parts of those. After a flip, say, a change would show in other pixels than the ones that
// are marked as changed.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::incremental {

class Alignment {
 public:
  /// One of the image's two axes, as it survives in a tensor. An element's coordinate along it is its flat
  /// index / stride % size, which a reshape does not change.
  struct Coordinate {
    std::int64_t stride = 1;
    std::int64_t size = 1;
    /// The range of input pixels that the coordinate spans. Padding and strides shift it a little.
    double begin = 0;
    double end = 0;

    bool operator==(const Coordinate& other) const { return stride == other.stride && size == other.size; }
  };
  /// Where the image's y and x are in a tensor. Attention scores have two planes: the queries' and the keys'.
  using Plane = std::array<Coordinate, 2>;

  /// `model` is lowered for the CPU, and its one input is a channels-last image.
  explicit Alignment(const Model& model);

  /// Whether the tensor is [1, height, width, channels], and covers the image evenly.
  bool is_feature_map(const Port& port) const;

  /// Whether the node sums a whole feature map up in a few values, as global pooling or a classifier's first
  /// fully connected layer does.
  bool summarises(const Node& node) const;

 private:
  using Planes = std::vector<Plane>;

  const Planes& planes_of(const Port& port) const;
  /// These derive the planes of a node's output, whose shape is `output`, from those of its inputs.
  Planes follow(const Node& node, const Shape& output) const;
  Planes follow_resampling(const Node& node, const Shape& output) const;
  Planes follow_matmul(const Node& node, const Shape& output) const;
  /// The planes of an operand that is broadcast to `output`.
  Planes broadcast(const Port& operand, const Shape& output) const;
  /// Keeps the planes that every operand is aligned with or broadcast along. An image plus its mirror image,
  /// say, keeps none.
  Planes shared_with(Planes planes, std::span<const Port> operands, const Shape& output) const;

  Shape image_;
  std::map<Port, Planes> planes_;
};

}  // namespace ocellus::incremental
