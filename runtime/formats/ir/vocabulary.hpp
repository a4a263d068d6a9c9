// OpenVINO IR's names for ops and for attribute values, and the helpers that the reader and the writer share.
#pragma once

#include <array>

#include "ocellus/runtime/node.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/window.hpp"

namespace ocellus::ir {

/// A layer that maps directly to one op: it has the same inputs, and its attributes are the op's fields.
struct DirectLayer {
  std::string_view type;
  /// The version to write.
  std::int64_t opset;
  /// The op, with its fields set to the defaults of the IR specification.
  Op op;
};

const std::vector<DirectLayer>& direct_layers();

// IR's names for the values of an op's enum, in the enum's order. An empty name marks a value that IR lacks.
template <std::size_t Count>
using Names = std::array<std::string_view, Count>;

inline constexpr Names<4> auto_pad_names{"explicit", "same_upper", "same_lower", "valid"};
inline constexpr Names<5> pad_names{"constant", "edge", "reflect", "symmetric", ""};
inline constexpr Names<5> scatter_names{"none", "sum", "prod", "min", "max"};
inline constexpr Names<7> coordinate_names{
    "half_pixel", "", "pytorch_half_pixel", "tf_half_pixel_for_nn", "asymmetric", "align_corners", ""};
inline constexpr Names<5> rounding_names{"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                         "simple"};
inline constexpr Names<3> grid_mode_names{"nearest", "bilinear", "bicubic"};
inline constexpr Names<3> grid_padding_names{"zeros", "border", "reflection"};
inline constexpr Names<3> roi_mode_names{"avg", "max", ""};
inline constexpr Names<3> direction_names{"forward", "reverse", "bidirectional"};
inline constexpr Names<2> box_code_names{"caffe.PriorBoxParameter.CORNER",
                                         "caffe.PriorBoxParameter.CENTER_SIZE"};

/// An activation function that a recurrent layer may use.
struct Activation {
  std::string_view name;
  std::int64_t kind;  ///< An op::UnaryKind.
};

std::span<const Activation> activations();
/// The cell's default activations as IR lists them, such as "sigmoid,tanh".
std::string_view default_activations(op::Recurrent::Cell cell);
/// Splits `axis` into `count` equal blocks, and concatenates those that `order` lists. -1 is a block of
/// zeros. This converts between the gate orders of recurrent layers.
Port reorder_blocks(const Port& x, std::int64_t axis, std::int64_t count, const std::vector<int>& order);

bool is_padded(const op::Window& window);
/// Reshapes the weights. If they are a constant, the result is a constant too, rather than a Reshape node.
Port reshape_weights(const Port& weights, const Shape& shape);

}  // namespace ocellus::ir
