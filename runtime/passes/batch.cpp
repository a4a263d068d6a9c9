#include "ocellus/runtime/passes.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::vector<std::pair<Port, std::size_t>> batch_axes(const Model& model) {
  std::vector<std::pair<Port, std::size_t>> axes;
  for (const Port& input : model.inputs()) {
    if (!input.layout().has('N') || !input.shape().has_rank()) continue;
    axes.emplace_back(input, input.layout().letters(input.shape().rank()).find('N'));
  }
  check(!axes.empty(), "no input has a layout that names the batch axis N: {}", model);
  return axes;
}

}  // namespace

Dimension get_batch(const Model& model) {
  Dimension batch;
  for (const auto& [input, axis] : batch_axes(model)) {
    const Dimension size = input.shape()[axis];
    check(batch.compatible(size), "input '{}' has a batch of {}, but another has {}", input.any_name(), size,
          batch);
    if (size.is_static()) batch = size;
  }
  return batch;
}

void set_batch(Model& model, Dimension batch) {
  std::map<Port, PartialShape> shapes;
  for (const auto& [input, axis] : batch_axes(model)) (shapes[input] = input.shape())[axis] = batch;
  with_context([&] { return message("cannot set the batch to {}", batch); }, [&] { model.reshape(shapes); });
}

}  // namespace ocellus
