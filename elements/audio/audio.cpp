// ocellusaudio: classifies consecutive windows of audio, and merges the results into events.
#include <cmath>
#include <utility>

#include "elements/audio/event_merger.hpp"
#include "elements/inference/contracts.hpp"
#include "elements/inference/decoding.hpp"
#include "elements/inference/model_element.hpp"
#include "models/results/events.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// One window of audio, and the classes detected in it. Times are in nanoseconds of stream time.
struct Window {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::vector<Attribute> classes;
};

class AudioJob : public FrameJob {
 public:
  AudioJob(std::vector<float> samples, std::shared_ptr<const Decoding> decoding,
           std::shared_ptr<Window> window, std::shared_ptr<serving::State> state,
           std::shared_ptr<FrameTicket> ticket)
      : FrameJob({1, std::ssize(samples)}, std::move(state), std::move(ticket)),
        samples_(std::move(samples)),
        decoding_(std::move(decoding)),
        window_(std::move(window)) {}

  void write_input(const Tensor& input) const override { input.assign(samples_); }

 private:
  void read_outputs(std::span<const Tensor> outputs) override {
    window_->classes = decoding_->decode(0, {outputs}).decoded.description.attributes;
  }

  std::vector<float> samples_;
  std::shared_ptr<const Decoding> decoding_;
  std::shared_ptr<Window> window_;
};

std::int64_t nanoseconds(double seconds) { return std::llround(seconds * 1e9); }

class Audio : public ModelElement {
 public:
  static constexpr ElementInfo info{
      "audio", "Audio event detector",
      "Runs a model on windows of audio, and reports the detected classes as events", Media::audio};

  struct Settings : ModelSettings, DecoderSettings, ServingSettings {
    double min_gap = 0.3;
    double min_duration = 0.1;
  };
  struct Setup {
    std::shared_ptr<const LoadedModel> model;
    std::shared_ptr<const Decoding> decoding;
    EventMerger merger;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.include<ModelSettings>();
    table.include<DecoderSettings>();
    table.add("min-gap", &Settings::min_gap, "A pause shorter than this many seconds does not end an event")
        .range(0, 3600)
        .in(Unit::seconds);
    table
        .add("min-duration", &Settings::min_duration,
             "An event shorter than this many seconds is not reported")
        .range(0, 3600)
        .in(Unit::seconds);
    table.include<ServingSettings>();
  }

  static Setup prepare(const Settings& settings) {
    const auto validate = [](const LoadedModel& model) { model.audio.get(); };
    const auto model =
        load_model({.model = settings, .decoder = &settings, .serving = &settings, .validate = validate});
    return {model, std::make_shared<Decoding>(*model, settings),
            EventMerger(nanoseconds(settings.min_gap), nanoseconds(settings.min_duration))};
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    declare_decoding(contract, settings, *setup.model);
    contract.gives[ResultKind::events] = classes_of(*setup.model, settings);
    contract.gives[ResultKind::events].names.emplace_back("sound");
  }

  explicit Audio(Setup setup) : ModelElement(setup.model), setup_(std::move(setup)) {}
  void update(const Setup& setup) { setup_.decoding = setup.decoding; }

  Needs needs() const override {
    // Audio buffers are small, and several may be needed for one window.
    constexpr int buffers_per_job = 8;
    Needs needs = ModelElement::needs();
    needs.frames_in_flight *= buffers_per_job;
    needs.sample_rate = input().rate;
    return needs;
  }

  void flush() override {
    ModelElement::flush();
    merger_ = std::make_shared<EventMerger>(setup_.merger);
  }

  Finish begin(const Frame& frame, const Arrival& arrival) override {
    expire_states(frame);
    if (frame.restarts) restart();
    if (arrival.closing) {
      pad_last_window();
    } else {
      append(frame);
    }
    std::vector<std::shared_ptr<Window>> windows;
    Jobs jobs = make_window_jobs(windows, arrival);
    arrival.ticket->count_states(state_count());
    return submit(std::move(jobs), [windows, merger = merger_, first = frame.restarts,
                                    last = arrival.closing](FrameResults& results) {
      if (first) merger->close_all(results.events);
      for (const auto& window : windows)
        merger->add_window(window->start, window->end, window->classes, results.events);
      if (last) merger->close_all(results.events);
      assign_event_ids(results);
    });
  }

 private:
  const AudioInput& input() const { return model().audio.get(); }
  std::int64_t duration_of(std::int64_t samples) const { return samples * 1'000'000'000 / input().rate; }
  /// The buffered samples, apart from the context: the end of the previous window, which the model sees
  /// again.
  std::int64_t new_samples() const { return std::ssize(samples_) - input().context; }

  void restart() {
    samples_.assign(static_cast<std::size_t>(input().context), 0);
    time_ = 0;
    end_of_audio_ = 0;
  }

  void append(const Frame& frame) {
    int rate = 0;
    if (frame.caps != nullptr) gst_structure_get_int(gst_caps_get_structure(frame.caps, 0), "rate", &rate);
    if (rate != input().rate)
      fail_as(ErrorKind::format, "{} takes {} samples a second, not {}; put audioresample before this",
              model().name, input().rate, rate);
    // Use the buffer's timestamp if it has one, but never let time go backward.
    if (frame.time) time_ = std::max(time_, *frame.time - duration_of(new_samples()));
    const std::size_t count = gst_buffer_get_size(frame.buffer) / sizeof(float);
    samples_.resize(samples_.size() + count);
    if (count > 0)
      gst_buffer_extract(frame.buffer, 0, &samples_[samples_.size() - count], count * sizeof(float));
    end_of_audio_ = time_ + duration_of(new_samples());
  }

  void pad_last_window() {
    if (new_samples() > 0)
      samples_.resize(static_cast<std::size_t>(input().context) + static_cast<std::size_t>(input().window));
  }

  Jobs make_window_jobs(std::vector<std::shared_ptr<Window>>& windows, const Arrival& arrival) {
    const std::ptrdiff_t step = input().window;
    const std::ptrdiff_t size = input().context + step;
    Jobs jobs;
    auto first = samples_.begin();
    for (; samples_.end() - first >= size; first += step) {
      const std::int64_t start = std::exchange(time_, time_ + duration_of(step));
      windows.push_back(std::make_shared<Window>(Window{start, std::min(time_, end_of_audio_)}));
      jobs.push_back(std::make_unique<AudioJob>(std::vector(first, first + size), setup_.decoding,
                                                windows.back(), state_of({}), arrival.ticket));
    }
    samples_.erase(samples_.begin(), first);
    return jobs;
  }

  Setup setup_;
  /// Only Finish callbacks access the merger itself.
  std::shared_ptr<EventMerger> merger_ = std::make_shared<EventMerger>(setup_.merger);
  /// The context samples that precede the next window, followed by the window's samples received so far.
  std::vector<float> samples_;
  /// The stream time at which the next window starts.
  std::int64_t time_ = 0;
  std::int64_t end_of_audio_ = 0;
};

}  // namespace

ElementClass audio_element() { return describe_element<Audio>(); }

}  // namespace ocellus
