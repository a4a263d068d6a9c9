// A pipeline file, run inside an application as `ocellus run` would run it.
#pragma once

#include <gst/gst.h>

#include <chrono>
#include <filesystem>
#include <functional>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"

namespace OCELLUS_API ocellus {

/// Initialises GStreamer if need be, and loads the elements that were built or installed with this library,
/// wherever that is. Later calls do nothing. A Pipeline calls it itself.
void start_gstreamer();

/// A frame, or a buffer of sound, that has been through a pipeline's steps. Copies share it, and any thread
/// may use them. A camera may have few buffers, so keep the results rather than many frames.
class AnalysedFrame {
 public:
  struct Contents;
  explicit AnalysedFrame(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

  /// With the stream's name and the frame's number, and in the source's pixels even if a step has scaled it.
  const FrameResults& results() const;
  /// In nanoseconds of stream time.
  std::optional<std::int64_t> timestamp() const;
  /// As the last step left them, for as long as this or a copy lives. An Error for sound.
  ImageView pixels() const;
  /// The buffer with its caps and segment. It is borrowed, like the pixels.
  GstSample* sample() const;

 private:
  std::shared_ptr<Contents> contents_;
};

struct SourceStatus {
  enum class State : std::uint8_t { starting, running, reconnecting, ended, failed };

  std::string name;
  State state = State::starting;
  /// Why it is reconnecting or has failed, with no password in it.
  std::string error;
  /// Frames, or buffers of sound, that have been through the steps, over all its connections.
  std::int64_t frames = 0;
  /// How often it has been opened again, with or without success.
  std::int64_t reconnects = 0;
  /// How much of the source the frames cover, and its length if it has one, in seconds.
  double position = 0;
  std::optional<double> duration;
  /// Seconds from its start until now, or until its end.
  double elapsed = 0;

  bool is_over() const { return state == State::ended || state == State::failed; }
};

/// The callbacks run on the sources' own threads: one at a time for a source, but several sources at once. An
/// exception from either stops the pipeline, ends the calls of on_frame, and is thrown again by wait().
struct PipelineOptions {
  /// Names, with URIs or paths. Each replaces the address of the file's source of that name, or adds a
  /// source.
  std::map<std::string, std::string> sources{};
  /// Gets every frame in order, with or without findings, before the outputs do. The source waits for it.
  /// With this, a file that has no `outputs` writes nothing.
  std::function<void(const AnalysedFrame& frame)> on_frame{};
  /// Gets each warning, error and reconnection as a line of text. Without it they go to the standard error.
  std::function<void(const std::string& line)> on_message{};
};

/// Any thread may use it. Its own callbacks may too, but not to push to it, wait for it or destroy it.
class Pipeline {
 public:
  /// Checks the file, loads its models and starts its sources. It never downloads. The Error has a line for
  /// each mistake in the file.
  explicit Pipeline(const std::filesystem::path& file, PipelineOptions options = {});
  /// Stops, and waits for the outputs to be finished.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Gives a copy of the pixels to a source that the file declares with `push`. A recorded one makes the call
  /// wait while it has no room. Size and format may change from frame to frame. `timestamp` is in
  /// nanoseconds, and one that goes back starts afresh, as a seek does. Returns false once the pipeline has
  /// been stopped; a source that has failed or been ended is an Error.
  bool push(const std::string& source, const ImageView& pixels, std::int64_t timestamp);
  /// The same for raw video or sound from GStreamer, with no copy. The caller keeps its reference.
  bool push(const std::string& source, GstSample* sample);
  /// Says that nothing more will be pushed. The source ends when it has dealt with all that was.
  void end(const std::string& source);

  /// Makes the sources take no more frames, and returns at once. Frames that are already in the steps still
  /// reach the callback and the outputs.
  void stop();
  /// Returns when every source is over, after which no callback runs. Then throws what a callback threw, or
  /// else an Error with a line for each source that failed.
  void wait();
  /// The same, but gives up after that time and returns false.
  bool wait_for(std::chrono::milliseconds time);
  /// In the order of the file.
  std::vector<SourceStatus> status() const;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace ocellus
