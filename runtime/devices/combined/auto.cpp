// The AUTO device: starts on a fallback device, and switches to a faster one once that is ready.
#include <algorithm>
#include <thread>

#include "ocellus/runtime/error.hpp"
#include "runtime/devices/combined/combined.hpp"
#include "runtime/devices/combined/dispatcher.hpp"

namespace ocellus::combined {
namespace {

/// Runs inferences on the last member device, while a background thread compiles the model for the others and
/// benchmarks them on a copy of a real input.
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
    if (sampled_.exchange(true)) return;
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

  /// Measures a member's throughput at full load, in inferences per second.
  double measure_throughput(const Member& member, const Engine& engine) const {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return sample_ || closing_; });
    if (closing_) throw Cancelled();
    lock.unlock();

    std::vector<Tensor> outputs;
    for (const ElementType type : output_types_) outputs.emplace_back(type, Shape{0});
    // Take the best of several runs: the first includes warm-up, and real inferences disturb the others.
    constexpr int trials = 5;
    auto best = std::chrono::duration<double>::max();
    for (int trial = 0; trial < trials; ++trial) {
      const auto start = std::chrono::steady_clock::now();
      engine.run(*sample_, outputs, {threads_, &closing_});
      best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    }
    return member.device->capacity(threads_).parallel / best.count();
  }

  void benchmark_others(const Model& model) {
    double to_beat = 0;
    for (const Member& member : std::span(members_).first(members_.size() - 1)) {
      try {
        const std::shared_ptr<const Engine> engine = compile_engine(model.clone(), member.device, threads_);
        if (to_beat == 0) to_beat = measure_throughput(members_.back(), *fallback_);
        const double speed = measure_throughput(member, *engine);
        if (speed > to_beat) use(member, engine);
        to_beat = std::max(to_beat, speed);
      } catch (const Cancelled&) {
        return;
      } catch (const std::exception& error) {
        warn_device_failed(member.name, error.what());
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
  mutable std::atomic<bool> sampled_ = false;
  /// A copy of the first inference's inputs. It never changes once it is set.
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
