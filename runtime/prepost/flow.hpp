#pragma once

#include "ocellus/runtime/steps.hpp"

namespace ocellus {

/// A tensor on its way through the steps.
struct Flow {
  /// What it has to become: the model's input, or the application's output.
  struct Goal {
    /// Without one, it ends with whatever type the steps give.
    std::optional<ElementType> type;
    PartialShape shape;
    Layout layout;
  };

  /// One, unless it is a picture in several planes.
  Ports planes;
  Layout layout;
  Colors colors;
  Goal goal;

  bool is_yuv() const { return colors.format >= ColorFormat::nv12_single_plane; }
  /// The tensor. A picture that is still YUV is an error.
  Port& tensor();
  /// Where the layout has this axis. If it has not, the error asks for a layout.
  std::size_t axis(char name);

  /// Applies the steps, then whatever else it takes to reach the goal's type and layout, and describes both.
  void run(const Steps& steps, std::string_view stage, std::string& summary);
};

/// As u8{1,224,224,3} NHWC.
std::string to_string(const Flow& flow);

/// For each axis of layout `to`, the axis of a tensor of this rank and layout `from` that it is, or -1 if it
/// is new.
Shape axis_sources(const Layout& from, std::size_t rank, const Layout& to);

}  // namespace ocellus
