#pragma once

#include <mutex>
#include <string>

#include "elements/support/refs.hpp"

namespace ocellus::pipeline {

/// Turns frames into small JPEGs, one at a time, so that any number of viewers take one core at most. It
/// costs nothing before the first.
class PictureEncoder {
 public:
  PictureEncoder() = default;
  ~PictureEncoder() { close(); }
  PictureEncoder(const PictureEncoder&) = delete;
  PictureEncoder& operator=(const PictureEncoder&) = delete;

  std::string encode(GstSample* frame, bool draw_results);

 private:
  Ref<GstSample> pass_through(GstSample* frame);
  void close();

  std::mutex mutex_;
  Ref<GstElement> pipeline_;
};

}  // namespace ocellus::pipeline
