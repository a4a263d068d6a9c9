// The AUTO device: starts on a fallback device, and switches to a faster one whose outputs agree with it.
#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/devices/combined/combined.hpp"
#include "runtime/devices/combined/dispatcher.hpp"
#include "runtime/execution/agreement.hpp"

namespace ocellus::combined {
namespace {

/// Runs inferences on the last member device, while a background thread compiles the model for the others and
/// tries them on copies of real inputs.
class AutoEngine final : public Engine {
 public:
  AutoEngine(const Model& model, Members members, int threads)
      : members_(std::move(members)),
        threads_(threads),
        fallback_(compile_engine(model.clone(), members_.back().device, threads)) {
    for (const Port& output : model.outputs()) output_types_.push_back(output.type());
    use(members_.back(), fallback_);
    trials_ = std::thread([this, copy = model.clone()] { benchmark_others(copy); });
  }

  ~AutoEngine() override {
    if (const std::scoped_lock lock(mutex_); !closing_.exchange(true)) changed_.notify_all();
    trials_.join();
  }

  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override {
    dispatcher_.run(inputs, outputs, options);
    if (!wants_sample_.exchange(false)) return;
    std::vector<Tensor> copies;
    for (const Tensor& input : inputs) copies.push_back(input.clone());
    const std::scoped_lock lock(mutex_);
    sample_ = std::move(copies);
    changed_.notify_all();
  }

 private:
  void use(const Member& member, std::shared_ptr<const Engine> engine) {
    dispatcher_.add_first(member.name, std::move(engine), member.device->capacity(threads_).in_flight);
  }

  /// Waits for the inputs of an inference.
  std::vector<Tensor> take_sample() const {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return sample_ || closing_; });
    if (!sample_ || closing_) throw Cancelled();
    std::vector<Tensor> sample = std::move(*sample_);
    sample_.reset();
    return sample;
  }

  /// Throws unless the engine's outputs agree with the fallback's. It takes new samples, since a stream's
  /// first is often blank, or only a trial of the model.
  void expect_agreement(const Engine& engine) const {
    constexpr int samples = 3;
    for (int trial = 0; trial < samples; ++trial) {
      wants_sample_ = true;
      const std::vector<Tensor> sample = take_sample();
      const std::vector<Tensor> actual = run_trial(engine, sample, output_types_, {threads_, &closing_});
      const std::vector<Tensor> expected =
          run_trial(*fallback_, sample, output_types_, {threads_, &closing_});
      for (std::size_t i = 0; i < actual.size(); ++i) {
        check(tensors_agree(actual[i], expected[i]),
              "its output {} differs too much from that of {}. If `ocellus verify` accepts the device, name "
              "it in AUTO's place",
              i, members_.back().name);
      }
    }
  }

  /// Measures a member's throughput at full load, in inferences per second.
  double measure_throughput(const Member& member, const Engine& engine, Tensors sample) const {
    // The first run warms up. Take the best of the others, since real inferences disturb them.
    const std::vector<Tensor> outputs = run_trial(engine, sample, output_types_, {threads_, &closing_});
    constexpr int trials = 4;
    auto best = std::chrono::duration<double>::max();
    for (int trial = 0; trial < trials; ++trial) {
      const auto start = std::chrono::steady_clock::now();
      engine.run(sample, outputs, {threads_, &closing_});
      best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    }
    return member.device->capacity(threads_).parallel / best.count();
  }

  void benchmark_others(const Model& model) {
    double to_beat = 0;
    std::optional<std::vector<Tensor>> sample;
    for (const Member& member : std::span(members_).first(members_.size() - 1)) {
      try {
        const std::shared_ptr<const Engine> engine = compile_engine(model.clone(), member.device, threads_);
        if (!sample) sample = take_sample();
        if (to_beat == 0) to_beat = measure_throughput(members_.back(), *fallback_, *sample);
        const double speed = measure_throughput(member, *engine, *sample);
        if (speed <= to_beat) continue;
        expect_agreement(*engine);
        use(member, engine);
        to_beat = speed;
      } catch (const Cancelled&) {
        return;
      } catch (const std::exception& error) {
        std::fputs(message("ocellus: AUTO does not move to {}: {}\n", member.name, error.what()).c_str(),
                   stderr);
      }
    }
  }

  Members members_;
  int threads_;
  std::shared_ptr<const Engine> fallback_;
  std::vector<ElementType> output_types_;
  Dispatcher dispatcher_{Dispatcher::Policy::first};

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  /// Asks the next inference to leave a copy of its inputs in `sample_`.
  mutable std::atomic<bool> wants_sample_ = true;
  mutable std::optional<std::vector<Tensor>> sample_;
  std::atomic<bool> closing_ = false;
  /// Runs benchmark_others().
  std::thread trials_;
};

class AutoDevice final : public CombinedDevice {
 public:
  explicit AutoDevice(Members members) : CombinedDevice(std::move(members), make_auto) {}

  Capacity capacity(int threads) const override {
    Capacity most{.offloads = true};
    for (const Member& member : members()) {
      most.parallel = std::max(most.parallel, member.device->capacity(threads).parallel);
      most.in_flight = std::max(most.in_flight, member.device->capacity(threads).in_flight);
    }
    return most;
  }

  std::shared_ptr<const Engine> make_engine(const Model& model, int threads) const override {
    return std::make_shared<AutoEngine>(model, members(), threads);
  }
};

}  // namespace

std::shared_ptr<const Device> make_auto(Members members) {
  return std::make_shared<AutoDevice>(std::move(members));
}

}  // namespace ocellus::combined
