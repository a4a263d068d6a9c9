// Runs a pipeline file (YAML: sources, processing steps and outputs) in an application, like `ocellus run`.
#pragma once

#include <gst/gst.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <span>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"

namespace OCELLUS_API ocellus {

/// Initialises GStreamer if need be, and loads the elements that were built or installed with this library,
/// wherever that is. Later calls do nothing. A Pipeline calls it itself.
void start_gstreamer();

/// A video frame or an audio buffer that has passed through a pipeline's steps. Copies share the buffer, and
/// any thread may use them. A camera or a hardware decoder may have only a few buffers, so keep detached()
/// rather than the frame itself.
class AnalysedFrame {
 public:
  struct Contents;
  explicit AnalysedFrame(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

  /// The results, with the stream's name and the frame's number. Positions are in the source's pixels, even
  /// if a step has scaled the frame. In a StepFunction they are in pixels().
  const FrameResults& results() const;
  /// The buffer's stream time, in nanoseconds.
  std::optional<std::int64_t> timestamp() const;
  /// The pixels after the last step. They are valid while this object or a copy of it exists. Throws an Error
  /// for audio.
  ImageView pixels() const;
  /// Writes the picture with packed rows of `rgb` or `bgr`, at the results' width and height. It lines up
  /// with the results: a step's scaling or flip is undone, and what a step has cropped is black.
  void copy_image(std::span<std::uint8_t> image, PixelFormat format = PixelFormat::rgb) const;
  /// The buffer with its caps and segment. It is borrowed, like the pixels.
  GstSample* sample() const;
  /// The same frame, in memory that its source does not need back. The pixels are copied only if need be.
  AnalysedFrame detached() const;

 private:
  std::shared_ptr<Contents> contents_;
};

struct OutputStatus {
  /// An output is `retrying` after a failure on a live source, and has `failed` for good on a recording. It
  /// is `stuck` while it has taken no frame for 10 seconds, as when nothing reads its pipe.
  enum class State : std::uint8_t { starting, running, retrying, stuck, ended, failed };

  /// The output's kind, such as "json". Later outputs of the same kind are "json-2", "json-3" and so on.
  std::string name;
  State state = State::starting;
  /// Why it is retrying or has failed, with passwords masked.
  std::string error;
};

struct OCELLUS_LAYOUT_2 SourceStatus {
  enum class State : std::uint8_t { starting, running, reconnecting, ended, failed };

  std::string name;
  State state = State::starting;
  /// Why the source is reconnecting or has failed. Passwords are removed.
  std::string error;
  /// The number of frames or audio buffers that have passed through the steps, over all connections.
  std::int64_t frames = 0;
  /// The number of reconnection attempts, successful or not.
  std::int64_t reconnects = 0;
  /// How much of the source has been processed, and its total length if it has one, in seconds.
  double position = 0;
  std::optional<double> duration;
  /// The seconds from the source's start until now, or until it ended.
  double elapsed = 0;
  /// Frames lost because something could not keep up or had failed, by where they were lost: "source",
  /// "decoder", "steps", or the name of an output.
  std::map<std::string, std::int64_t> dropped;
  /// Frames that a step did not analyse because its model was overloaded, by the step's name.
  std::map<std::string, std::int64_t> skipped;
  std::vector<OutputStatus> outputs;
  /// True while frames arrive but none has left the steps for 30 seconds.
  bool is_stuck = false;
  /// Connections that did not close in time, and were left behind with their threads and memory.
  std::int64_t abandoned_connections = 0;

  bool is_over() const { return state == State::ended || state == State::failed; }
};

/// A step of the application's own. It may add, drop and change `results`, which later steps and the outputs
/// then get. `frame` has the pixels, and the results as they arrived. An exception fails that source alone,
/// even a camera, and is rethrown by Pipeline::wait(). After Pipeline::stop(), Cancelled only drops the
/// frame.
using StepFunction = std::function<void(FrameResults& results, const AnalysedFrame& frame)>;

/// The contents of a pipeline file, not yet checked.
class Site {
 public:
  struct Contents;
  explicit Site(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  static Site load(const std::filesystem::path& file);
  /// Reads YAML or JSON from memory. Relative paths start from the present working directory.
  static Site parse(std::string_view text);

 private:
  friend class Pipeline;
  std::shared_ptr<const Contents> contents_;
};

/// The callbacks run on the sources' own threads: one call at a time for each source, but several sources at
/// once. An exception from a callback stops the pipeline, ends the calls to on_frame, and is rethrown by
/// wait().
struct OCELLUS_LAYOUT_2 PipelineOptions {
  /// Maps source names to URIs or paths. Each entry replaces the address of the file's source of that name,
  /// or adds a source if there is none.
  std::map<std::string, std::string> sources{};
  /// Called for every frame in order, with or without results, before the outputs get it. It blocks the
  /// source. When it is set, a file that has no `outputs` writes nothing.
  std::function<void(const AnalysedFrame& frame)> on_frame{};
  /// Called with a line of text for each warning, error and reconnection. By default these go to standard
  /// error.
  std::function<void(const std::string& line)> on_message{};
  /// Called between the frames when a camera goes down or comes back. The results have a stream, a capture
  /// time and one event, of the type "camera-down" or "camera-up", but no frame.
  std::function<void(const FrameResults& results)> on_camera_event{};
  /// The function of each step `- function: NAME`. With any, a file that has no `outputs` writes nothing.
  std::map<std::string, StepFunction> functions{};
  /// Limits glibc's malloc arenas and returns free memory to the system every few seconds, as the command
  /// does. Both affect the whole process.
  bool tunes_allocator = true;
};

/// Any thread may use a Pipeline. Its own callbacks may too, but they must not push to it, wait for it or
/// destroy it.
class Pipeline {
 public:
  /// Checks the file, loads its models and starts its sources. It never downloads models. If the file is
  /// invalid, it throws an Error with a line for each mistake.
  explicit Pipeline(const std::filesystem::path& file, PipelineOptions options = {});
  explicit Pipeline(const Site& site, PipelineOptions options = {});
  /// Stops the pipeline, and waits for the outputs to finish.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Copies the pixels into a source that the file declares with `push`. With `push: recorded`, the call
  /// blocks while the source's queue is full. Size and format may change from frame to frame. `timestamp` is
  /// in nanoseconds; one that goes backwards resets the stream, as a seek does. Returns false once the
  /// pipeline has been stopped. Throws if the source has failed or has been ended.
  bool push(const std::string& source, const ImageView& pixels, std::int64_t timestamp);
  /// Pushes raw video or audio from GStreamer in the same way, but with no copy. The caller keeps its
  /// reference.
  bool push(const std::string& source, GstSample* sample);
  /// Waits until push() would not block. Returns false if `time` runs out first.
  bool wait_for_room(const std::string& source, std::chrono::milliseconds time);
  /// Signals end of stream. The source ends once it has processed everything that was pushed.
  void end(const std::string& source);
  /// Ends every `push` source and stops the cameras, but lets files run to their end. Returns at once.
  void finish();

  /// Stops the sources from taking more frames, and returns at once. Frames that are already in the steps
  /// still reach the callback and the outputs.
  void stop();
  /// Blocks until every source has ended or failed, after which no callback runs. It then rethrows a
  /// callback's or a function's exception, if there was one, or else throws an Error with a line for each
  /// source that failed.
  void wait();
  /// Like wait(), but returns false if `time` runs out first.
  bool wait_for(std::chrono::milliseconds time);
  /// The status of each source, in the order of the file.
  std::vector<SourceStatus> status() const;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace ocellus
