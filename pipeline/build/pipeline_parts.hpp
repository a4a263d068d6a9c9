#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The elements and pads of a source's pipeline that has been built but not started, for adding probes. The
/// pointers are borrowed.
struct PipelineParts {
  struct Part {
    /// The step's `name` and its kind.
    std::string name;
    std::string kind;
    GstElement* element = nullptr;
  };

  /// The source's name.
  std::string source;
  GstElement* pipeline = nullptr;
  /// The pad where frames enter the steps, and the pad where they leave for the outputs.
  GstPad* decoded = nullptr;
  GstPad* analysed = nullptr;
  /// The Ocellus elements among the steps, in order. `gst` steps are left out.
  std::vector<Part> steps;
};

}  // namespace pipeline
}  // namespace ocellus
