// A series of elements, described once, which can be built or printed in gst-launch syntax. Building sets
// each property directly, so no path or name is ever parsed as launch text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct ElementSpec {
  std::string factory;
  /// Each value as gst-launch reads it, before any quoting.
  std::map<std::string, std::string> properties;
  std::string name;
  /// In place of a factory: gst-launch text that starts and ends with an element that has static pads. The
  /// two are called `name`-in and `name`-out.
  std::string fragment;

  bool operator==(const ElementSpec&) const = default;
};

using Chain = std::vector<ElementSpec>;

inline Chain& operator+=(Chain& chain, const Chain& more) {
  chain.insert(chain.end(), more.begin(), more.end());
  return chain;
}

/// Creates the elements in `bin`, links them in order, and returns the first.
Ref<GstElement> build_chain(GstElement* bin, const Chain& chain);
std::string launch_text(const Chain& chain);

}  // namespace ocellus
