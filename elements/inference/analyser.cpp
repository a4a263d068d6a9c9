#include "elements/inference/analyser.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "elements/inference/contracts.hpp"
#include "elements/inference/image_job.hpp"
#include "elements/support/errors.hpp"
#include "models/results/editing.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

namespace {

Sampling sampling_for(const Analyser::Settings& settings) {
  Sampling sampling(settings);
  check(!settings.incremental || !sampling.on_objects(),
        "incremental compares whole frames, so it needs inference-region=full-frame");
  return sampling;
}

void warn_if_not_incremental(const LoadedModel& model, GstElement* element) {
  if (const std::string obstacle = model.server->incremental_obstacle(); !obstacle.empty()) {
    post_warning(element, bus_code_for(ErrorKind::settings),
                 message("{} does not run incrementally, because {}", model.name, obstacle));
  }
}

}  // namespace

/// Repeats a tracked object's last description (its attributes, keypoints and mask) on the frames in which
/// the object is not analysed.
class Analyser::DescriptionCache {
 public:
  void store_and_restore(const std::vector<RegionResult>& region_results, FrameResults& results) {
    last_.follow(results);
    for (Object& object : results.objects) {
      if (object.track_id == 0) continue;
      const auto result = std::ranges::find(region_results, object.region_id, &RegionResult::region_id);
      if (result != region_results.end()) {
        last_[{object.track_id}] = {result->decoded.description, object.box};
      } else if (const Entry* const cached = last_.find({object.track_id})) {
        Description description = cached->description;
        ocellus::follow(description, cached->box, object.box);
        ocellus::update(object.description, std::move(description));
      }
    }
  }

 private:
  struct Entry {
    Description description;
    Box box;
  };

  StateMap<Entry> last_;
};

/// What a recurrent model has learnt of the stream, such as the background for `motion`.
struct Analyser::Memory {
  std::shared_ptr<serving::Server> server;
  StateMap<std::shared_ptr<serving::State>> states;
  double seconds = 0;
};

Analyser::Setup::Setup(const Settings& settings, void (*validate)(const LoadedModel& model))
    : sampling(sampling_for(settings)),
      filter(settings),
      model(load_model({settings, &settings, &settings, &settings, validate})),
      decoding(std::make_shared<Decoding>(*model, settings)) {}

void Analyser::declare(Contract& contract, const Settings& settings, const Setup& setup) {
  declare_sampling(contract, settings, *setup.model);
  declare_decoding(contract, settings, *setup.model);
  if (!setup.model->server->is_incremental()) return;
  for (const char* key : {"batch-size", "batch-timeout"})
    contract.ignores_if(true, key, "with incremental, which runs each stream by itself");
}

Analyser::Analyser(Setup setup, GstElement* element)
    : ModelElement(setup.model),
      element_(element),
      log_(element),
      sampler_(std::move(setup.sampling), setup.model, element),
      filter_(std::move(setup.filter)),
      succession_(element),
      decoding_(std::move(setup.decoding)) {
  warn_if_not_incremental(model(), element_);
}

Analyser::~Analyser() {
  // Incremental inference's state holds decoded results, which other settings would decode differently.
  if (model().has_state && !model().server->is_incremental())
    succession_.leave(Memory{model().server, std::move(states()), seconds_});
}

void Analyser::follow_time(const Frame& frame) {
  // A longer gap in the frames resets the state without a reload too.
  constexpr double max_gap_seconds = 10;
  FrameStep step = interval_.step_to(frame);
  std::optional<Memory> earlier = succession_.take<Memory>(frame.results(), step);
  if (earlier && earlier->server == model().server &&
      (!step.follows_outage || step.seconds <= max_gap_seconds)) {
    states() = std::move(earlier->states);
    seconds_ = earlier->seconds;
  }
  seconds_ += step.seconds;
}

void Analyser::update(Setup setup) {
  if (swap_model(setup.model)) {
    log_.info("switched to the model {}", model().name);
    warn_if_not_incremental(model(), element_);
    cache_.reset();
  }
  sampler_.update(std::move(setup.sampling), setup.model);
  filter_ = std::move(setup.filter);
  decoding_ = std::move(setup.decoding);
}

Finish Analyser::begin(const Frame& frame, const Arrival& arrival) {
  const bool describes_objects = !analyses_whole_frame(model(), sampler_.sampling().on_objects());
  if (describes_objects && (frame.restarts || !cache_)) cache_ = std::make_shared<DescriptionCache>();
  expire_states(frame);
  follow_time(frame);
  std::vector<Crop> crops = sampler_.crops_for(frame, [&] { return skip_if_overloaded(arrival); });

  const auto region_results = std::make_shared<std::vector<RegionResult>>(crops.size());
  const std::shared_ptr<const PlacedFilter> filter = filter_.placed_in(frame.buffer);
  Jobs jobs;
  for (std::size_t i = 0; i < crops.size(); ++i) {
    auto state = state_of(crops[i].state_key);
    jobs.push_back(
        std::make_unique<ImageJob>(std::move(crops[i]), frame, seconds_, decoding_, filter,
                                   std::shared_ptr<RegionResult>(region_results, &(*region_results)[i]),
                                   std::move(state), arrival.ticket));
  }
  arrival.ticket->count_states(std::max(state_count(), sampler_.history_count()));
  if (jobs.empty() && !cache_) return nullptr;
  // With roi-list, the sampler has already applied the limit, to the objects that are analysed.
  const Sampling& sampling = sampler_.sampling();
  const auto max_objects =
      static_cast<std::size_t>(sampling.on_objects() ? 0 : sampling.settings.max_objects);
  return submit(std::move(jobs),
                [region_results, max_objects, filter, cache = cache_](FrameResults& results) {
                  if (cache) cache->store_and_restore(*region_results, results);
                  attach_results(std::move(*region_results), results, max_objects, filter.get());
                });
}

}  // namespace ocellus
