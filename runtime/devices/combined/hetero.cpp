// The HETERO device: splits a model into subgraphs, and runs each on the device that suits it.
#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"
#include "runtime/devices/combined/partition.hpp"
#include "runtime/execution/engine.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/passes/constant_folding.hpp"
#include "runtime/passes/held_weights.hpp"
#include "runtime/passes/image_fusion.hpp"

namespace ocellus::combined {
namespace {

/// Runs the subgraphs in order. An intermediate tensor stays on the device that computed it until a subgraph
/// on another device reads it.
class HeteroEngine final : public Engine {
 public:
  HeteroEngine(const Model& model, const Members& members, int threads) {
    // Each tensor's index in values_.
    std::map<Port, std::size_t> places;
    for (const Port& input : model.inputs()) add_value(places, input);
    const Consumers consumers(model);
    for (const Subgraph& subgraph : partition(model, members)) {
      const Member& member = members[subgraph.member];
      Stage& stage = stages_.emplace_back();
      const Model part = extract_subgraph(subgraph, consumers, places, stage);
      release_quantized_weights(part);
      stage.engine = with_context([&] { return member.name; },
                                  [&] { return compile_engine(part, member.device, threads); });
    }
    for (const NodePtr& result : model.results()) {
      const Port& source = result->input(0);
      results_.push_back(places.contains(source) ? places.at(source) : add_value(places, source));
      if (source.node()->is<op::Constant>()) values_[results_.back()].constant = source.info().value;
    }
  }

  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override {
    std::vector<Tensor> values(inputs.begin(), inputs.end());
    for (std::size_t i = inputs.size(); i < values_.size(); ++i) values.push_back(values_[i].constant);
    // A subgraph writes a result directly into the caller's tensor. If two outputs have the same result, a
    // device tensor takes priority, so that state stays on its device. The other output gets a copy.
    std::vector<std::size_t> to_copy;
    for (const bool on_device : {true, false}) {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (is_device_tensor(outputs[i]) != on_device) continue;
        Tensor& value = values[results_[i]];
        value ? to_copy.push_back(i) : void(value = outputs[i]);
      }
    }
    for (const Stage& stage : stages_)
      stage.engine->run(tensors_at(stage.inputs, values), tensors_at(stage.outputs, values), options);
    for (const std::size_t i : to_copy) outputs[i].copy_from(values[results_[i]]);
  }

 private:
  /// A model input, or a tensor that is read outside the subgraph that computes it.
  struct Value {
    ElementType type;
    Tensor constant;
  };

  /// A compiled subgraph. Its inputs and outputs are indices into values_.
  struct Stage {
    std::shared_ptr<const Engine> engine;
    std::vector<std::size_t> inputs;
    std::vector<std::size_t> outputs;
  };

  std::size_t add_value(std::map<Port, std::size_t>& places, const Port& port) {
    values_.push_back({port.type()});
    return places[port] = values_.size() - 1;
  }

  Model extract_subgraph(const Subgraph& subgraph, const Consumers& consumers,
                         std::map<Port, std::size_t>& places, Stage& stage) {
    const std::set<NodePtr> own(subgraph.nodes.begin(), subgraph.nodes.end());
    std::map<Port, Port> copies;
    Nodes parameters;
    const auto copy_of = [&](const Port& port) {
      Port& copy = copies[port];
      if (!copy && port.node()->inputs().empty() && !port.node()->is<op::Parameter>())
        copy = port.node()->clone({});
      if (copy) return copy;
      stage.inputs.push_back(places.at(port));
      return copy = parameters.emplace_back(parameter(port.type(), port.shape()));
    };
    Ports leaving;
    for (const NodePtr& node : subgraph.nodes) {
      Ports inputs;
      for (const Port& input : node->inputs()) inputs.push_back(copy_of(input));
      const NodePtr copy = make_node(node->op(), inputs, node->name());
      for (const Port& output : node->outputs()) {
        copies[output] = copy->output(output.index());
        if (std::ranges::all_of(consumers.of(output),
                                [&](const NodePtr& reader) { return own.contains(reader); }))
          continue;
        leaving.push_back(copies[output]);
        stage.outputs.push_back(add_value(places, output));
      }
    }
    return {leaving, parameters};
  }

  std::vector<Tensor> tensors_at(const std::vector<std::size_t>& places, std::vector<Tensor>& values) const {
    std::vector<Tensor> tensors;
    for (const std::size_t place : places) {
      if (!values[place]) values[place] = make_device_tensor(values_[place].type);
      tensors.push_back(values[place]);
    }
    return tensors;
  }

  /// The model's inputs come first.
  std::vector<Value> values_;
  std::vector<Stage> stages_;
  /// For each model output, its index in values_.
  std::vector<std::size_t> results_;
};

class HeteroDevice final : public CombinedDevice {
 public:
  explicit HeteroDevice(Members members) : CombinedDevice(std::move(members), make_hetero) {}

  /// The members form a pipeline: while one inference is on one device, another can be on the next.
  Capacity capacity(int threads) const override {
    Capacity all{.parallel = members().front().device->capacity(threads).parallel, .in_flight = 0};
    for (const Member& member : members()) {
      all.in_flight += member.device->capacity(threads).in_flight;
      all.offloads |= member.device->capacity(threads).offloads;
    }
    return all;
  }

  std::shared_ptr<const Engine> make_engine(const Model& model, int threads) const override {
    hold_quantized_weights(model);
    fold_constants(model);
    // Fuse the preprocessing ops first, so that partitioning cannot split them between devices.
    fuse_image_to_tensor(model);
    return std::make_shared<HeteroEngine>(model, members(), threads);
  }
};

}  // namespace

std::shared_ptr<const Device> make_hetero(Members members) {
  return std::make_shared<HeteroDevice>(std::move(members));
}

std::vector<std::pair<NodePtr, std::string>> place_nodes(const Model& model, const Member& device) {
  fold_constants(model);
  fuse_image_to_tensor(model);
  std::vector<std::pair<NodePtr, std::string>> places;
  if (const auto* hetero = dynamic_cast<const HeteroDevice*>(device.device.get())) {
    for (const Subgraph& subgraph : partition(model, hetero->members())) {
      for (const NodePtr& node : subgraph.nodes)
        places.emplace_back(node, hetero->members()[subgraph.member].name);
    }
    return places;
  }
  for (const NodePtr& node : model.ordered_nodes()) {
    if (node->inputs().empty() || node->is<op::Result>()) continue;
    if (!device.device->supports(*node))
      unsupported("{}: {} does not support this op", describe(*node), device.name);
    places.emplace_back(node, device.device->runs_natively(*node) ? device.name : "REFERENCE");
  }
  return places;
}

}  // namespace ocellus::combined
