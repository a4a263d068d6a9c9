#include "runtime/formats/ir/layer.hpp"

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/vocabulary.hpp"

namespace ocellus::ir {
namespace {

const Tensor& constant_input_value(const Layer& layer, std::size_t index) {
  const Tensor& value = layer.input(index).info().value;
  if (!value) unsupported("input {} has to be a constant", index);
  return value;
}

}  // namespace

const Port& Layer::input(std::size_t index) const {
  check(index < inputs.size(), "expected at least {} inputs, found {}", index + 1, inputs.size());
  return inputs[index];
}

std::vector<std::int64_t> Layer::constant_ints(std::size_t index) const {
  return constant_input_value(*this, index).to_vector<std::int64_t>();
}

std::int64_t Layer::constant_int(std::size_t index) const {
  return constant_input_value(*this, index).item<std::int64_t>();
}

float Layer::constant_float(std::size_t index) const {
  return constant_input_value(*this, index).item<float>();
}

std::size_t Layer::rank() const {
  if (!input(0).info().shape.has_rank()) unsupported("the rank of its input has to be known");
  return input(0).info().shape.rank();
}

Ports Layer::apply(Op op, std::size_t count) const {
  Ports first = inputs;
  first.resize(std::min(count, inputs.size()));
  return make_node(std::move(op), std::move(first))->outputs();
}

void add_readers(LayerReaders& readers,
                 std::initializer_list<std::pair<std::string_view, Port (*)(const Layer&)>> rows) {
  for (const auto& [type, read] : rows)
    readers[type] = [read](const Layer& layer) { return Ports{read(layer)}; };
}

const LayerReaders& layer_readers() {
  static const LayerReaders readers = [] {
    LayerReaders all;
    for (const DirectLayer& direct : direct_layers()) {
      all[direct.type] = [&direct](const Layer& layer) { return layer.apply(layer.data.fill(direct.op)); };
    }
    // These also override any reader above whose layer has variants that its one op cannot express.
    add_elementwise_readers(all);
    add_tensor_readers(all);
    add_network_readers(all);
    add_signal_readers(all);
    return all;
  }();
  return readers;
}

ElementType widened(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16 ? ElementType::f32 : type;
}

}  // namespace ocellus::ir
