// Helpers that run elements in tests, either in a GstHarness or in a whole pipeline.
#pragma once

#include <gst/check/gstharness.h>
#include <gtest/gtest.h>

#include <functional>

#include "elements/support/refs.hpp"
#include "ocellus/meta.hpp"

namespace ocellus::test {

using Buffer = Ref<GstBuffer>;

/// The interval between test frames, in nanoseconds (25 fps).
inline constexpr std::int64_t frame_duration = 40'000'000;

std::string video_caps(int width, int height, const std::string& format = "GRAY8");
/// Frame number `index` of a stream with these caps, with every byte set to `fill`.
Buffer make_frame(const std::string& caps, std::int64_t index, std::uint8_t fill = 0);
Buffer with_results(Buffer buffer, FrameResults results);
std::vector<std::uint8_t> bytes_of(GstBuffer* buffer);

/// The texts of the errors and warnings on a bus so far, a line each.
class BusLog {
 public:
  explicit BusLog(GstBus* bus) : bus_(bus) {}
  /// Flushes the bus to break a reference cycle: unread messages hold their elements, which hold the bus.
  ~BusLog() { gst_bus_set_flushing(bus(), TRUE); }
  GstBus* bus() const { return bus_.get(); }
  const std::string& errors();
  const std::string& warnings();
  /// Waits for EOS or an error. Returns true for EOS.
  bool wait_for_end();

 private:
  void note(GstMessage* message);
  void collect();

  Ref<GstBus> bus_;
  std::string errors_;
  std::string warnings_;
  bool ended_ = false;
};

/// Elements between two test pads, already playing. Upstream is not live unless asked.
class Harness {
 public:
  /// `launch` is in gst-launch syntax. If `caps` is empty, no events are sent until set_caps().
  Harness(const std::string& launch, const std::string& caps, bool live = false);
  ~Harness();
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;

  GstHarness* get() const { return harness_; }
  /// The element that the launch line gave this name.
  GstElement* element(const std::string& name) const;
  void set_caps(const std::string& caps);
  /// The next frame of the current caps, with every byte set to `fill`.
  Buffer frame(std::uint8_t fill = 0) { return make_frame(caps_, frames_++, fill); }

  GstFlowReturn push(Buffer buffer);
  bool push(GstEvent* event);
  /// Waits for a buffer; it throws, with the errors, if none comes.
  Buffer pull();
  /// Pushes a buffer and returns the results of the next one that comes out.
  FrameResults process(Buffer buffer);
  /// Sends a flush and a new segment, as a seek does.
  void flush();
  /// Ends the stream and returns the results of every buffer that has not been pulled.
  std::vector<FrameResults> finish();

  const std::string& errors() { return log_.errors(); }
  const std::string& warnings() { return log_.warnings(); }

 private:
  BusLog log_{gst_bus_new()};
  GstHarness* harness_ = nullptr;
  std::string caps_;
  std::int64_t frames_ = 0;
};

/// A whole pipeline from a launch line.
class Pipeline {
 public:
  explicit Pipeline(const std::string& launch);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  GstElement* get() const { return pipeline_.get(); }
  GstElement* element(const std::string& name) const;
  /// Calls `callback` in the streaming thread for each buffer that enters the named element.
  void watch(const std::string& name, std::function<void(GstBuffer*)> callback) const;
  /// Appends the results of each such buffer. Read them once the pipeline has ended.
  void collect(const std::string& name, std::vector<FrameResults>& results) const;
  /// Plays to the end and stops. Returns the errors, or "" on success.
  std::string run();
  BusLog& log() { return log_; }

 private:
  Ref<GstElement> pipeline_;
  BusLog log_;
};

/// Runs `launch`, which must have no sink, and returns each buffer's results. Throws on a bus error.
std::vector<FrameResults> results_of(const std::string& launch);
/// Runs a few test frames through the elements, and returns the errors that they post.
std::string errors_of(const std::string& elements);

}  // namespace ocellus::test
