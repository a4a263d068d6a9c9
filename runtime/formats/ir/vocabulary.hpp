// What the reader and the writer both know about layers.
#pragma once

#include <array>

#include "ocellus/runtime/node.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/window.hpp"

namespace ocellus::ir {

/// A layer that is one op, with the same inputs and with its fields as attributes.
struct PlainLayer {
  std::string_view type;
  /// The version to write.
  std::int64_t opset;
  /// With the specification's defaults.
  Op op;
};

const std::vector<PlainLayer>& plain_layers();

// The words for the values of an op's enum, in its order. IR has no word for an empty one.
template <std::size_t Count>
using Words = std::array<std::string_view, Count>;

inline constexpr Words<4> auto_pad_words{"explicit", "same_upper", "same_lower", "valid"};
inline constexpr Words<5> pad_words{"constant", "edge", "reflect", "symmetric", ""};
inline constexpr Words<5> scatter_words{"none", "sum", "prod", "min", "max"};
inline constexpr Words<7> coordinate_words{
    "half_pixel", "", "pytorch_half_pixel", "tf_half_pixel_for_nn", "asymmetric", "align_corners", ""};
inline constexpr Words<5> rounding_words{"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                         "simple"};
inline constexpr Words<3> grid_mode_words{"nearest", "bilinear", "bicubic"};
inline constexpr Words<3> grid_padding_words{"zeros", "border", "reflection"};
inline constexpr Words<3> roi_mode_words{"avg", "max", ""};
inline constexpr Words<3> direction_words{"forward", "reverse", "bidirectional"};
inline constexpr Words<2> box_code_words{"caffe.PriorBoxParameter.CORNER",
                                         "caffe.PriorBoxParameter.CENTER_SIZE"};

/// A function that a recurrent layer may use.
struct Activation {
  std::string_view word;
  std::int64_t kind;
};

std::span<const Activation> activations();
/// As "sigmoid,tanh".
std::string_view usual_activations(op::Recurrent::Cell cell);
/// Cuts `axis` into `count` equal blocks, and joins those that `order` lists. Block -1 is zeros.
Port pick_blocks(const Port& x, std::int64_t axis, std::int64_t count, const std::vector<int>& order);

bool is_padded(const op::Window& window);
/// A constant stays a constant.
Port reshape_weights(const Port& weights, const Shape& shape);

}  // namespace ocellus::ir
