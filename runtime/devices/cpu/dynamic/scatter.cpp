#include <cmath>
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/dynamic/ops.hpp"
#include "runtime/ops/elements.hpp"

namespace ocellus::cpu {
namespace {

/// Runs ScatterElements and BroadcastScatter. Updates that share an index are handled as one run.
class ScatterLayer final : public DynamicKernel {
 public:
  explicit ScatterLayer(const op::ScatterElements& op) : op_(op) {}

  std::string_view name() const override { return "scatter"; }

  bool run(Tensors inputs, Tensors outputs, int /*threads*/) const override {
    const Tensor& out = outputs[0];
    out.copy_from(inputs[0]);
    switch (op_.mode) {
      using enum op::ScatterMode;
      case replace: replace_elements(inputs, out); break;
      case sum: combine<float>(inputs, out, std::plus()); break;
      case product: combine<float>(inputs, out, std::multiplies()); break;
      case minimum:
        combine<float>(inputs, out, [](float a, float b) { return std::isnan(b) ? b : std::min(a, b); });
        break;
      case maximum:
        combine<float>(inputs, out, [](float a, float b) { return std::isnan(b) ? b : std::max(a, b); });
        break;
    }
    return true;
  }

 private:
  struct Replace {
    template <class T>
    T operator()(T /*old*/, T update) const {
      return update;
    }
  };

  void replace_elements(Tensors inputs, const Tensor& out) const {
    switch (size_of(out.type())) {
      case 1: return combine<std::uint8_t>(inputs, out, Replace());
      case 2: return combine<std::uint16_t>(inputs, out, Replace());
      case 4: return combine<std::uint32_t>(inputs, out, Replace());
      default: return combine<std::uint64_t>(inputs, out, Replace());
    }
  }

  template <class T, class Combine>
  void combine(Tensors inputs, const Tensor& output, const Combine& combined) const {
    const Shape& shape = inputs[2].shape();
    const std::size_t axis = normalize_axis(op_.axis, shape.size());
    const std::int64_t size = output.shape()[axis];
    Shape strides = strides_of(output.shape());
    const std::int64_t stride = std::exchange(strides[axis], 0);
    const auto offset_of = [&](std::int64_t index) {
      check(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
      return (index < 0 ? index + size : index) * stride;
    };
    const op::Elements<std::int64_t> indices(inputs[1]);
    const auto* updates = reinterpret_cast<const T*>(inputs[2].bytes());
    auto* out = reinterpret_cast<T*>(output.bytes());
    for (op::Rows rows(shape, {strides, op::broadcast_strides(inputs[1].shape(), shape.size())});
         !rows.done(); rows.advance()) {
      const T* from = updates + rows.position();
      const std::int64_t* index = &indices[rows.offset(1)];
      const std::int64_t length = rows.length();
      const std::int64_t step = rows.step(0);
      const std::int64_t index_step = rows.step(1);
      T* to = out + rows.offset(0);
      if (std::is_same_v<Combine, Replace> && step == 1 && index_step == 0) {
        std::copy_n(from, length, to + offset_of(*index));
        continue;
      }
      for (std::int64_t i = 0; i < length; ++i) {
        T& element = to[i * step + offset_of(index[i * index_step])];
        element = combined(element, from[i]);
      }
    }
  }

  op::ScatterElements op_;
};

}  // namespace

DynamicLayer make_scatter(const Node& node) {
  const auto* broadcast = node.as<BroadcastScatter>();
  const auto* op = broadcast != nullptr ? &broadcast->op : node.as<op::ScatterElements>();
  if (op == nullptr || (op->mode != op::ScatterMode::replace && node.input(0).type() != ElementType::f32))
    return nullptr;
  return std::make_unique<ScatterLayer>(*op);
}

}  // namespace ocellus::cpu
