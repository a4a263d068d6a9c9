#pragma once

#include <gst/gst.h>

#include <map>
#include <memory>
#include <string>

#include "elements/base/succession.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// What a camera's steps remember, such as tracks and a model's background, on its way through a reload.
class CarriedState {
 public:
  /// Gives each step of a pipeline that has not started what its predecessor has left, if that still holds.
  void give_to(GstElement* pipeline, const Source& source);
  bool empty() const { return slots_.empty(); }
  void clear() { slots_.clear(); }

 private:
  /// Each key describes a step, and all else that its state depends on.
  std::map<std::string, std::shared_ptr<Succession::Slot>> slots_;
};

}  // namespace ocellus::pipeline
