// Runs a job incrementally: recomputes only the blocks of its image that have changed since earlier frames of
// its stream, and reads the rest of each feature map from the caches in the job's State.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/serving/batchable_model.hpp"
#include "runtime/serving/job.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace incremental {
class MaskedModels;
}

namespace serving {

/// What incremental inference can do for a model on the CPU.
struct IncrementalPotential {
  /// Why the model cannot run incrementally, or an empty string.
  std::string obstacle;
  /// The share of an inference's estimated time that is spent in layers which can skip blocks.
  double maskable_share = 0;
  /// The memory that each stream needs.
  std::size_t cache_bytes = 0;
};

IncrementalPotential incremental_potential(const Model& model, const std::vector<Feedback>& feedback,
                                           const ImageTensorFormat& format);

/// Several threads may use it at once.
class IncrementalRunner {
 public:
  /// `format` is that of a typical input.
  IncrementalRunner(const BatchableModel& batchable, const Device& device, const ImageTensorFormat& format);

  /// Why no job can run incrementally, or an empty string.
  const std::string& obstacle() const { return obstacle_; }
  /// Finishes the job, or returns false if it needs a full inference. `input` and `outputs` are the calling
  /// worker's scratch tensors.
  bool try_to_finish(Job& job, const Tensor& input, std::vector<Tensor>& outputs) const;

 private:
  std::string obstacle_;
  std::shared_ptr<incremental::MaskedModels> models_;
  std::vector<ElementType> output_types_;
};

}  // namespace serving
}  // namespace ocellus
