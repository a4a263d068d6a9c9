// No exception may cross GStreamer's C frames, so every callback runs behind a guard.
#pragma once

#include <gst/gst.h>

#include <exception>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

void post_error(GstElement* element, const std::string& text);
void post_warning(GstElement* element, const std::string& text);

/// Runs `work`. An exception becomes an error on the element's bus, and the result is then false.
template <class Work>
bool guarded(GstElement* element, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    post_error(element, error.what());
    return false;
  }
}

}  // namespace ocellus
