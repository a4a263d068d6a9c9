// Replaces elementwise ops between two tensors of bytes with a table. ONNX Runtime's quantiser, for one,
// rounds both before and after an activation.
#include <algorithm>
#include <numeric>

#include "runtime/devices/cpu/integer/ops.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::cpu {
namespace {

constexpr std::int64_t table_size = 256;

/// A tensor as a function of another.
struct Tabulated {
  Port bytes;
  /// The value for each byte, as [256, 1].
  Tensor values;
};

std::optional<Tabulated> tabulate_bytes(const StoredBytes& stored) {
  if (!stored.grid.is_uniform()) return std::nullopt;
  const auto* earlier = stored.port.node()->as<Lookup>();
  const Tensor values(ElementType::f32, {table_size, 1});
  for (std::int64_t i = 0; i < table_size; ++i) {
    const auto byte = static_cast<float>(earlier != nullptr ? earlier->table.data<std::uint8_t>()[i] : i);
    values.data<float>()[i] = (byte - stored.grid.zeros[0]) * stored.grid.steps[0];
  }
  return Tabulated{earlier != nullptr ? stored.port.node()->input(0) : stored.port, values};
}

std::optional<Tabulated> tabulate(const Port& port, int depth) {
  if (const auto stored = StoredBytes::behind(port)) return tabulate_bytes(*stored);
  const Node& node = *port.node();
  const bool is_map = node.is<op::Unary>() || node.is<op::Binary>() || node.is<Requantize>();
  if (depth == 0 || !is_map || !is_f32(node)) return std::nullopt;
  Port bytes;
  std::vector<Tensor> operands;
  for (const Port& input : node.inputs()) {
    if (const Tensor& value = value_of(input)) {
      const Tensor single = value.size() == 1 ? value.reshaped({}) : Tensor();
      if (!operands.emplace_back(node.is<Requantize>() ? shared_column(value) : single)) return std::nullopt;
      continue;
    }
    const std::optional<Tabulated> operand = tabulate(input, depth - 1);
    if (!operand || (bytes && bytes != operand->bytes)) return std::nullopt;
    bytes = operand->bytes;
    operands.push_back(operand->values);
  }
  if (!bytes || bytes.shape() != port.shape()) return std::nullopt;
  return Tabulated{bytes, node.op().run(operands).front()};
}

}  // namespace

Port by_lookup_table(const NodePtr& requantize, const ByteGrid& grid) {
  const std::optional<Tabulated> function = tabulate(requantize, 6);
  if (!function) return {};
  const Tensor table = grid.resized(1).quantize(function->values);
  std::vector<std::uint8_t> identity(table_size);
  std::iota(identity.begin(), identity.end(), 0);
  if (function->bytes.type() == ElementType::u8 && std::ranges::equal(table.values<std::uint8_t>(), identity))
    return function->bytes;
  return make_node(Lookup{table}, {function->bytes}, requantize->name());
}

}  // namespace ocellus::cpu
