#pragma once

#include <any>
#include <exception>
#include <optional>

#include "ocellus/api.h"
#include "runtime/execution/deferred_images.hpp"
#include "runtime/incremental/ignored_pixels.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace incremental {
class Stream;
}

namespace serving {

/// What inferences keep for one stream, tile or track: a recurrent model's state, or the caches of
/// incremental inference. It starts empty, and may be used with only one Server.
class State {
 public:
  /// Whatever a job wants to leave for the next one, for Job::repeat_previous().
  std::any previous_result;

 private:
  friend class BatchRunner;
  friend class IncrementalRunner;
  friend class Server;

  /// Empty before the first inference.
  std::vector<Tensor> tensors_;
  Shape input_shape_;
  std::shared_ptr<incremental::Stream> stream_;
  /// True while a job with this state is running. The server's lock protects this and `last_scan_`.
  bool in_flight_ = false;
  std::uint64_t last_scan_ = 0;  ///< The latest scan of the server's queue that found a job with this state.
};

/// One sample to run through a model. A worker thread calls its methods, so a job must own all the data that
/// it uses.
class Job {
 public:
  /// `shape` is the input shape for a batch of one. Jobs that share a state run one at a time, in the order
  /// of submission. If `state` is null, a recurrent model starts from its initial state.
  Job(Shape shape, std::shared_ptr<State> state) : shape_(std::move(shape)), state_(std::move(state)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  const Shape& shape() const { return shape_; }
  State* state() const { return state_.get(); }

  /// Writes this sample into its slot of the batch. It is called again if the batch fails and its jobs are
  /// retried one by one.
  virtual void write_input(const Tensor& input) const = 0;
  /// Returns the image region that write_input() would convert, if the input is an image. A GPU can then do
  /// the preprocessing itself, and a quantised model on the CPU needs no tensor of floats.
  virtual std::optional<ImageRegion> image_region() const { return std::nullopt; }
  /// Receives the outputs, shaped as for a batch of one and valid only during the call. State outputs are
  /// null.
  virtual void finish(std::span<const Tensor> outputs, int batch_size) = 0;
  /// Called instead of finish(), or after finish() has thrown. A withdrawn job is destroyed without either
  /// call.
  virtual void fail(std::exception_ptr error) noexcept = 0;

  // The next four methods are for incremental inference, which recomputes only the changed blocks of an
  // image. It also needs a state and an image region.

  /// The image's time in its stream.
  virtual double seconds() const { return 0; }
  virtual incremental::IgnoredPixels ignored_pixels() const { return {}; }
  /// Tells the job, before it ends, its cost as a fraction of a full inference, and the recomputed blocks.
  /// A later call replaces an earlier one.
  virtual void note_computed(double /*share*/, std::span<const PixelRect> /*blocks*/) {}
  /// Called if the outputs would equal those of the previous job with this state. If the job can end with
  /// that job's result, it does so and returns true, and finish() is not called.
  virtual bool repeat_previous() { return false; }

 private:
  Shape shape_;
  std::shared_ptr<State> state_;
};

}  // namespace serving
}  // namespace ocellus
