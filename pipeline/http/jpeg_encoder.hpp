#pragma once

#include <mutex>
#include <string>

#include "elements/support/refs.hpp"

namespace ocellus::pipeline {

/// Encodes frames as small JPEGs for /picture. It encodes one at a time, so that any number of viewers use at
/// most one core. Its pipeline is created on first use.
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

}  // namespace ocellus::pipeline
