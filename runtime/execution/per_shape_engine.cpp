// The engine for a device that compiles only for static shapes.
#include <algorithm>
#include <list>
#include <mutex>

#include "runtime/execution/engine.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus {
namespace {

class PerShapeEngine final : public Engine {
 public:
  PerShapeEngine(Model model, std::shared_ptr<const Device> device, int threads)
      : model_(std::move(model)), device_(std::move(device)), threads_(threads) {}

  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override {
    engine_for(inputs)->run(inputs, outputs, options);
  }

 private:
  /// Each engine has its own copy of the weights, so fewer are kept than a Program keeps plans.
  static constexpr std::size_t max_engines = 16;

  struct Entry {
    std::vector<Shape> shapes;
    std::shared_ptr<const Engine> engine;
  };

  std::shared_ptr<const Engine> find(Tensors inputs) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return std::ranges::equal(entry.shapes, inputs, {}, {}, &Tensor::shape);
    });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->engine;
  }

  std::shared_ptr<const Engine> engine_for(Tensors inputs) const {
    if (auto engine = find(inputs)) return engine;
    const std::scoped_lock compiling(compiling_);
    if (auto engine = find(inputs)) return engine;
    Entry entry;
    Nodes parameters;
    for (const Tensor& input : inputs) {
      entry.shapes.push_back(input.shape());
      parameters.push_back(parameter(input.type(), input.shape()));
    }
    entry.engine =
        compile_engine(Model(inline_model(model_, Ports(parameters.begin(), parameters.end())), parameters),
                       device_, threads_);
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == max_engines) entries_.pop_back();
    return entries_.emplace_front(std::move(entry)).engine;
  }

  Model model_;
  std::shared_ptr<const Device> device_;
  int threads_;
  /// Held while a new shape compiles, so that inferences with known shapes do not wait for it.
  mutable std::mutex compiling_;
  mutable std::mutex mutex_;
  /// The most recently used is first.
  mutable std::list<Entry> entries_;
};

}  // namespace

bool has_static_inputs(const Model& model) {
  return std::ranges::all_of(model.inputs(), [](const Port& input) { return input.shape().is_static(); });
}

std::shared_ptr<const Engine> compile_for_each_shape(Model model, std::shared_ptr<const Device> device,
                                                     int threads) {
  return std::make_shared<PerShapeEngine>(std::move(model), std::move(device), threads);
}

}  // namespace ocellus
