#pragma once

#include <exception>
#include <optional>

#include "ocellus/api.h"
#include "runtime/execution/deferred_images.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace serving {

/// What a recurrent model remembers about one stream or track. It starts afresh, and belongs to one Server.
class State {
  friend class BatchRunner;
  friend class Server;

  /// Empty before the first inference.
  std::vector<Tensor> tensors_;
  Shape input_shape_;
  /// These two are under the server's lock.
  bool in_flight_ = false;
  std::uint64_t last_scan_ = 0;
};

/// One sample's way through a model. A worker thread calls it, so it owns all the data that it touches.
class Job {
 public:
  /// `shape` is the input's for a batch of one. Jobs with the same state run one by one, in the order given.
  /// With no state, a recurrent model starts afresh.
  Job(Shape shape, std::shared_ptr<State> state) : shape_(std::move(shape)), state_(std::move(state)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  const Shape& shape() const { return shape_; }
  State* state() const { return state_.get(); }

  /// Fills this sample's place in the batch. It is called again if the batch has to be taken apart.
  virtual void write_input(const Tensor& input) const = 0;
  /// What write_input() would make its tensor of, if that is a picture. A GPU then makes the tensor itself.
  virtual std::optional<ImageRegion> picture() const { return std::nullopt; }
  /// The outputs are as for a batch of one, null where they are state, and valid only during the call.
  virtual void finish(std::span<const Tensor> outputs, int batch_size) = 0;
  /// In place of finish(), or after it has thrown. A job that is withdrawn is destroyed with neither.
  virtual void fail(std::exception_ptr error) noexcept = 0;

 private:
  Shape shape_;
  std::shared_ptr<State> state_;
};

}  // namespace serving
}  // namespace ocellus
