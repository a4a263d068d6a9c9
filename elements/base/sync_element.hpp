#pragma once

#include "elements/base/element.hpp"
#include "elements/meta/stream.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The base class of elements that process each frame in the streaming thread. element.hpp lists what else a
/// subclass must declare.
class SyncElement : public Element {
 public:
  static GType base_type();

  virtual void process(const Frame& frame) = 0;
  /// Called at EOS. An exception from here still reaches the bus, unlike one from a destructor.
  virtual void end_of_stream() {}
};

}  // namespace ocellus
