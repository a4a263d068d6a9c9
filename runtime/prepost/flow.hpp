// The state that the pre- and postprocessing steps pass from one to the next while they build the graph.
#pragma once

#include "ocellus/runtime/steps.hpp"

namespace ocellus {

/// A tensor part-way through the steps, with its current layout and colour format.
struct Flow {
  /// What the steps must produce: the model's input, or the output that the application asked for.
  struct Target {
    /// If not set, the tensor keeps the type that the last step gives it.
    std::optional<ElementType> type;
    PartialShape shape;
    Layout layout;
  };

  /// A single port, except for a YUV image that comes as separate planes.
  Ports planes;
  Layout layout;
  Colors colors;
  Target target;

  bool is_yuv() const { return colors.format >= ColorFormat::nv12_single_plane; }
  /// The current tensor. Throws if it is a YUV image that has not been converted yet.
  Port& tensor();
  /// The index of the named axis. Throws, asking for a layout, if the current layout does not name it.
  std::size_t axis(char name);

  /// Applies the steps, then any conversions still needed to reach the target's type and layout. Appends a
  /// description of both to `summary`.
  void run(const Steps& steps, std::string_view stage, std::string& summary);
};

/// Formats the tensor for a message, for example u8{1,224,224,3} NHWC.
std::string to_string(const Flow& flow);

/// For each axis of layout `to`, the index of the same axis in a tensor of this rank and layout `from`, or -1
/// if the axis is new.
Shape axis_sources(const Layout& from, std::size_t rank, const Layout& to);

}  // namespace ocellus
