#include "elements/inference/analyser.hpp"

#include <algorithm>

#include "elements/support/mapped_frame.hpp"
#include "models/results/editing.hpp"

namespace ocellus {
namespace {

class PictureJob : public FrameJob {
 public:
  PictureJob(Cut cut, const Frame& frame, std::shared_ptr<const Decoding> decoding,
             std::shared_ptr<Finding> finding, std::shared_ptr<serving::State> state,
             std::shared_ptr<FrameTicket> ticket)
      : FrameJob(cut.plan.shape, std::move(state), std::move(ticket)),
        cut_(std::move(cut)),
        buffer_(gst_buffer_ref(frame.buffer)),
        video_(*frame.video),
        decoding_(std::move(decoding)),
        finding_(std::move(finding)) {}

  void write_input(const Tensor& input) const override { cut_.write(buffer_.get(), video_, input); }

  std::optional<ImageRegion> picture() const override {
    if (!cut_.clip.empty()) return std::nullopt;
    const auto mapped = std::make_shared<const MappedFrame>(buffer_.get(), video_);
    return ImageRegion{mapped->view(), cut_.plan.placement, cut_.plan.format, mapped};
  }

 private:
  void read_outputs(std::span<const Tensor> outputs) override {
    const ImageInput::Plan& plan = cut_.plan;
    *finding_ =
        decoding_->decode(cut_.region_id, {outputs, plan.placement, plan.format.width, plan.format.height});
  }

  Cut cut_;
  /// Released before the base's ticket, so the buffer is writable again when its frame is done.
  Ref<GstBuffer> buffer_;
  GstVideoInfo video_;
  std::shared_ptr<const Decoding> decoding_;
  std::shared_ptr<Finding> finding_;
};

}  // namespace

/// A tracked object keeps its last description on the frames where it is not analysed.
class Analyser::Memory {
 public:
  void exchange(const std::vector<Finding>& findings, FrameResults& results) {
    last_.follow(results);
    for (Object& object : results.objects) {
      if (object.track_id == 0) continue;
      const auto finding = std::ranges::find(findings, object.region_id, &Finding::region_id);
      if (finding != findings.end()) {
        last_[{object.track_id}] = {finding->decoded.description, object.box};
      } else if (const Seen* const seen = last_.find({object.track_id})) {
        Description description = seen->description;
        ocellus::follow(description, seen->box, object.box);
        ocellus::update(object.description, std::move(description));
      }
    }
  }

 private:
  struct Seen {
    Description description;
    Box box;
  };

  StateMap<Seen> last_;
};

Analyser::Setup::Setup(const Settings& settings, void (*expect)(const LoadedModel& model))
    : sampling(settings),
      model(load_model({settings, &settings, &settings, &settings, expect})),
      decoding(std::make_shared<Decoding>(*model, settings)) {}

Analyser::Analyser(Setup setup, GstElement* element)
    : ModelElement(setup.model),
      sampler_(std::move(setup.sampling), setup.model, element),
      decoding_(std::move(setup.decoding)) {}

void Analyser::update(Setup setup) {
  if (swap_model(setup.model)) memory_.reset();
  sampler_.update(std::move(setup.sampling), setup.model);
  decoding_ = std::move(setup.decoding);
}

Finish Analyser::begin(const Frame& frame, const Arrival& arrival) {
  const bool describes_objects = !analyses_whole_frame(model(), sampler_.sampling().on_objects());
  if (describes_objects && (frame.restarts || !memory_)) memory_ = std::make_shared<Memory>();
  follow(frame);
  std::vector<Cut> cuts = sampler_.cut(frame, [&] { return skips(arrival); });

  const auto findings = std::make_shared<std::vector<Finding>>(cuts.size());
  Jobs jobs;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    auto state = state_of(cuts[i].owner);
    jobs.push_back(std::make_unique<PictureJob>(std::move(cuts[i]), frame, decoding_,
                                                std::shared_ptr<Finding>(findings, &(*findings)[i]),
                                                std::move(state), arrival.ticket));
  }
  arrival.ticket->count_states(std::max(states(), sampler_.owners()));
  if (jobs.empty() && !memory_) return nullptr;
  return submit(std::move(jobs), [findings, memory = memory_](FrameResults& results) {
    if (memory) memory->exchange(*findings, results);
    attach(std::move(*findings), results);
  });
}

}  // namespace ocellus
