#include "runtime/serving/incremental_runner.hpp"

#include "runtime/devices/cpu/cpu_device.hpp"
#include "runtime/incremental/stream.hpp"

namespace ocellus::serving {
namespace {

constexpr const char* too_little_to_mask =
    "less than half of its work is in convolutions and other layers that keep the image's layout";

std::string obstacle_in(const BatchableModel& batchable) {
  const PartialShape input = batchable.model.input(0).shape();
  if (!batchable.ports.state.empty()) return "it has state, which changes even where the image does not";
  if (batchable.ports.fixed_batch) return "it only takes batches of several images";
  if (input.has_rank() && input.rank() != 4) return "it takes clips rather than single images";
  return {};
}

}  // namespace

IncrementalPotential incremental_potential(const Model& model, const std::vector<Feedback>& feedback,
                                           const ImageTensorFormat& format) {
  const BatchableModel batchable = make_batchable(model, feedback, 1);
  if (std::string obstacle = obstacle_in(batchable); !obstacle.empty()) return {obstacle};
  const incremental::MaskedGraph graph = incremental::mask_graph(batchable.model, format);
  if (!is_worthwhile(graph)) return {too_little_to_mask};
  return {"", maskable_share(graph), cache_bytes(graph)};
}

IncrementalRunner::IncrementalRunner(const BatchableModel& batchable, const Device& device,
                                     const ImageTensorFormat& format)
    : obstacle_(dynamic_cast<const cpu::CpuDevice*>(&device) == nullptr ? "only the device CPU supports it"
                                                                        : obstacle_in(batchable)) {
  if (!obstacle_.empty()) return;
  models_ = std::make_shared<incremental::MaskedModels>(
      batchable.model, dynamic_cast<const cpu::CpuDevice&>(device).precision());
  if (!models_->find(format)) {
    obstacle_ = too_little_to_mask;
    models_.reset();
  }
  for (const Port& output : batchable.model.outputs()) output_types_.push_back(output.type());
}

bool IncrementalRunner::try_to_finish(Job& job, const Tensor& input, std::vector<Tensor>& outputs) const {
  std::optional<ImageRegion> frame = models_ && job.state() != nullptr ? job.image_region() : std::nullopt;
  if (!frame) return false;
  std::shared_ptr<incremental::Stream>& stream = job.state()->stream_;
  if (!stream) stream = std::make_shared<incremental::Stream>();
  incremental::Stream::Update update = stream->prepare(*models_, *frame, job.seconds(), job.ignored_pixels());
  job.note_computed(update.share, update.blocks);
  if (update.is_ordinary) return false;
  if (update.share == 0 && job.repeat_previous()) return true;
  for (std::size_t i = outputs.size(); i < output_types_.size(); ++i)
    outputs.emplace_back(output_types_[i], Shape{0});
  update = stream->run(*frame, std::move(update), input, outputs);
  job.note_computed(update.share, update.blocks);
  job.finish(outputs, 1);
  return true;
}

}  // namespace ocellus::serving
