#pragma once

#include <atomic>

#include "elements/base/succession.hpp"
#include "elements/packets/packet_feed.hpp"
#include "pipeline/build/skip_counter.hpp"
#include "pipeline/outputs/frame_tap.hpp"
#include "pipeline/outputs/output_pipeline.hpp"
#include "pipeline/outputs/video_files.hpp"

namespace ocellus::pipeline {

/// All that the outputs of one source need to know.
struct OutputContext {
  Source source;
  /// True if the source has run before in this process, so that its videos must not be replaced.
  bool is_restart = false;
  /// The HTTP monitor takes its frames, through `tap`, after the element of this name, if an output has it.
  std::string tapped_element;
  std::shared_ptr<FrameTap> tap;
  /// The source's compressed video, for `record` and `clip`.
  std::shared_ptr<PacketFeed> packets = std::make_shared<PacketFeed>();
  ReplacementFlag is_replaced;
};

/// One attempt to write an output: its pipeline and, for a video, its file. Each function throws on a
/// failure, after which the object is of no more use.
class OutputWriter {
 public:
  OutputWriter(const OutputContext& context, std::size_t number, bool is_live);
  ~OutputWriter();
  OutputWriter(const OutputWriter&) = delete;
  OutputWriter& operator=(const OutputWriter&) = delete;

  void write(GstSample* sample);
  void write_event(GstEvent* event);
  /// Waits until the muxer has written everything, or until the publisher has finished delivering.
  void finish() { pipeline_->finish(); }
  /// Renames the last video from its temporary name to its final one. Call it after finish() and
  /// take_posted().
  void complete_file();
  /// Stops the elements after a failure. Returns how many frames a video took that are not in its files.
  std::int64_t abandon();
  /// False while a video's frames are only in its encoder and muxer, where a full disk does not show yet.
  bool has_written() const { return !video_ || !video_->is_hidden(); }
  OutputPipeline::Posted take_posted();
  void add_new_skips(Counts& counts) { skips_.add_new_skips(counts); }

 private:
  /// How many frames have reached a video's encoder: so far, and by the last write() that succeeded.
  std::atomic<std::int64_t> frames_encoded_ = 0;
  std::int64_t frames_taken_ = 0;
  std::optional<VideoFile> video_;
  std::optional<OutputPipeline> pipeline_;
  SkipCounter skips_;
  bool has_started_ = false;
};

}  // namespace ocellus::pipeline
