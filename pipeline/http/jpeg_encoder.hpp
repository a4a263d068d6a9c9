#pragma once

#include <mutex>
#include <string>

#include "elements/support/refs.hpp"

namespace ocellus::pipeline {

/// Encodes frames as small JPEGs for the HTTP route /picture. It encodes one at a time, so that any number of
/// viewers use at most one core. Its pipeline is created on first use.
class JpegEncoder {
 public:
  JpegEncoder() = default;
  ~JpegEncoder() { close(); }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  std::string encode(GstSample* frame, bool draw_results);

 private:
  Ref<GstSample> run_pipeline(GstSample* frame);
  void close();

  std::mutex mutex_;
  Ref<GstElement> pipeline_;
};

/// Returns, as JSON, where the frame's top left, top right and bottom left corners lie in the source's
/// coordinates from 0 to 1. The monitor's web page needs them to turn clicks into zones after a crop or a
/// flip.
std::string picture_corners(GstSample* frame);

}  // namespace ocellus::pipeline
