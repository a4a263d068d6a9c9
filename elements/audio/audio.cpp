#include <cmath>
#include <utility>

#include "elements/audio/event_merger.hpp"
#include "elements/inference/decoding.hpp"
#include "elements/inference/model_element.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// In nanoseconds of stream time.
struct Window {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::vector<Attribute> heard;
};

class SoundJob : public FrameJob {
 public:
  SoundJob(std::vector<float> samples, std::shared_ptr<const Decoding> decoding,
           std::shared_ptr<Window> window, std::shared_ptr<serving::State> state,
           std::shared_ptr<FrameTicket> ticket)
      : FrameJob({1, std::ssize(samples)}, std::move(state), std::move(ticket)),
        samples_(std::move(samples)),
        decoding_(std::move(decoding)),
        window_(std::move(window)) {}

  void write_input(const Tensor& input) const override { input.assign(samples_); }

 private:
  void read_outputs(std::span<const Tensor> outputs) override {
    window_->heard = decoding_->decode(0, {outputs}).decoded.description.attributes;
  }

  std::vector<float> samples_;
  std::shared_ptr<const Decoding> decoding_;
  std::shared_ptr<Window> window_;
};

std::int64_t nanoseconds(double seconds) { return std::llround(seconds * 1e9); }

class Audio : public ModelElement {
 public:
  static constexpr ElementInfo info{
      "audio", "Sound detector", "Runs windows of sound through a model, and reports what it hears as events",
      Media::audio};

  struct Settings : ModelSettings, DecoderSettings, ServingSettings {
    double min_gap = 0.3;
    double min_duration = 0.1;
  };
  struct Setup {
    std::shared_ptr<const LoadedModel> model;
    std::shared_ptr<const Decoding> decoding;
    Episodes episodes;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.include<ModelSettings>();
    table.include<DecoderSettings>();
    table.add("min-gap", &Settings::min_gap, "A pause of fewer seconds than this does not end an event")
        .range(0, 3600);
    table.add("min-duration", &Settings::min_duration, "An event of fewer seconds than this is not reported")
        .range(0, 3600);
    table.include<ServingSettings>();
  }

  static Setup prepare(const Settings& settings) {
    const auto expect = [](const LoadedModel& model) { model.audio.get(); };
    const auto model =
        load_model({.model = settings, .decoder = &settings, .serving = &settings, .expect = expect});
    return {model, std::make_shared<Decoding>(*model, settings),
            Episodes(nanoseconds(settings.min_gap), nanoseconds(settings.min_duration))};
  }

  explicit Audio(Setup setup) : ModelElement(setup.model), setup_(std::move(setup)) {}
  void update(const Setup& setup) { setup_.decoding = setup.decoding; }

  Needs needs() const override {
    // Buffers of sound are small, and several may be needed for one window.
    constexpr int buffers_a_job = 8;
    Needs needs = ModelElement::needs();
    needs.frames_in_flight *= buffers_a_job;
    needs.sample_rate = input().rate;
    return needs;
  }

  void flush() override {
    ModelElement::flush();
    episodes_ = std::make_shared<Episodes>(setup_.episodes);
  }

  Finish begin(const Frame& frame, const Arrival& arrival) override {
    follow(frame);
    if (frame.restarts) restart();
    if (arrival.closing) {
      pad_last_window();
    } else {
      append(frame);
    }
    std::vector<std::shared_ptr<Window>> windows;
    Jobs jobs = cut_windows(windows, arrival);
    arrival.ticket->count_states(states());
    return submit(std::move(jobs), [windows, episodes = episodes_, first = frame.restarts,
                                    last = arrival.closing](FrameResults& results) {
      if (first) episodes->close(results.events);
      for (const auto& window : windows)
        episodes->hear(window->start, window->end, window->heard, results.events);
      if (last) episodes->close(results.events);
    });
  }

 private:
  const AudioInput& input() const { return model().audio.get(); }
  std::int64_t duration_of(std::int64_t samples) const { return samples * 1'000'000'000 / input().rate; }
  std::int64_t new_samples() const { return std::ssize(samples_) - input().context; }

  void restart() {
    samples_.assign(static_cast<std::size_t>(input().context), 0);
    time_ = 0;
    end_of_sound_ = 0;
  }

  void append(const Frame& frame) {
    int rate = 0;
    if (frame.caps != nullptr) gst_structure_get_int(gst_caps_get_structure(frame.caps, 0), "rate", &rate);
    if (rate != input().rate)
      fail_as(ErrorKind::format, "{} takes {} samples a second, not {}; put audioresample before this",
              model().name, input().rate, rate);
    // Time follows the timestamps where there are any, but never goes back.
    if (frame.time) time_ = std::max(time_, *frame.time - duration_of(new_samples()));
    const std::size_t count = gst_buffer_get_size(frame.buffer) / sizeof(float);
    samples_.resize(samples_.size() + count);
    if (count > 0)
      gst_buffer_extract(frame.buffer, 0, &samples_[samples_.size() - count], count * sizeof(float));
    end_of_sound_ = time_ + duration_of(new_samples());
  }

  void pad_last_window() {
    if (new_samples() > 0)
      samples_.resize(static_cast<std::size_t>(input().context) + static_cast<std::size_t>(input().window));
  }

  Jobs cut_windows(std::vector<std::shared_ptr<Window>>& windows, const Arrival& arrival) {
    const std::ptrdiff_t step = input().window;
    const std::ptrdiff_t size = input().context + step;
    Jobs jobs;
    auto first = samples_.begin();
    for (; samples_.end() - first >= size; first += step) {
      const std::int64_t start = std::exchange(time_, time_ + duration_of(step));
      windows.push_back(std::make_shared<Window>(Window{start, std::min(time_, end_of_sound_)}));
      jobs.push_back(std::make_unique<SoundJob>(std::vector(first, first + size), setup_.decoding,
                                                windows.back(), state_of({}), arrival.ticket));
    }
    samples_.erase(samples_.begin(), first);
    return jobs;
  }

  Setup setup_;
  /// Only Finish functions use what it points to.
  std::shared_ptr<Episodes> episodes_ = std::make_shared<Episodes>(setup_.episodes);
  /// The context of the next window, then as much of it as has come.
  std::vector<float> samples_;
  /// When the next window starts.
  std::int64_t time_ = 0;
  std::int64_t end_of_sound_ = 0;
};

}  // namespace

ElementClass audio_element() { return describe_element<Audio>(); }

}  // namespace ocellus
