#include "runtime/formats/onnx/four_bit.hpp"

#include "runtime/core/check.hpp"

namespace ocellus::onnx_format {
namespace {

/// A placeholder op. It holds the tensor instead of reading it, so that it is never folded into a constant.
struct FourBit {
  Port bytes;

  static std::string_view name() { return "FourBit"; }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return {{bytes.type(), bytes.shape()}}; }
  static void evaluate(Tensors /*inputs*/, Tensors /*outputs*/) { fail("4-bit integers cannot run"); }
};

}  // namespace

std::optional<ElementType> four_bit_type(std::int64_t code) {
  if (code == 21) return ElementType::u8;
  return code == 22 ? std::optional(ElementType::i8) : std::nullopt;
}

Port as_four_bit(const Port& bytes) { return make_node(FourBit{bytes}, {}); }

bool is_four_bit(const Port& port) { return port && port.node()->is<FourBit>(); }

Port in_bytes(const Port& port) { return is_four_bit(port) ? port.node()->as<FourBit>()->bytes : port; }

}  // namespace ocellus::onnx_format
