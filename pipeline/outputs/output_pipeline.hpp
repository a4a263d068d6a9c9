#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/launch/chain.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The elements of one output, in a bin of their own that the caller's thread pushes frames into. The bin has
/// no clock, and its bus uses no file descriptors. Only one thread may use it.
class OutputPipeline {
 public:
  /// What the elements have posted, other than an error.
  struct Posted {
    std::vector<std::string> warnings;
    /// The segments that splitmuxsink has opened, in order.
    std::vector<std::filesystem::path> segments;
    std::vector<DeliveryReport> deliveries;
  };

  /// Builds the elements. An error from the element called `writer` is reported as a failure to write `file`.
  OutputPipeline(const Source& source, const Chain& chain, std::string writer, std::filesystem::path file,
                 bool is_live);
  ~OutputPipeline();
  OutputPipeline(const OutputPipeline&) = delete;
  OutputPipeline& operator=(const OutputPipeline&) = delete;

  GstElement* bin() const { return bin_.get(); }
  /// These throw the first error that an element has posted, as a BusError.
  void start();
  void push(GstSample* sample);
  /// Sends a serialized event between the frames, or before the first.
  void push_event(GstEvent* event);
  /// Sends EOS, and waits until it has reached every sink.
  void finish();
  Posted take_posted();

 private:
  void on_message(GstMessage* message);
  void throw_posted_error();
  void send_changed_events(GstSample* sample);

  const std::string writer_;
  const std::filesystem::path file_;
  bool is_live_;
  Ref<GstElement> bin_;
  /// A source pad with no element, which pushes the frames into the bin's first element.
  Ref<GstPad> feeder_;
  Ref<GstCaps> caps_;
  std::optional<GstSegment> segment_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Posted posted_;
  std::optional<BusError> error_;
  bool has_ended_ = false;
};

}  // namespace ocellus::pipeline
