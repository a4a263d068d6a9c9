#include "runtime/devices/cpu/kernels/conversions.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::cpu {
namespace {

class Conversion final : public Kernel {
 public:
  explicit Conversion(const Node& node)
      : widens_(node.output_info().type == ElementType::f32),
        narrow_type_(widens_ ? node.input(0).type() : node.output_info().type),
        count_(element_count(static_shape(node.input(0)))) {
    traits_ = {"conversion"};
  }

  void run(const KernelArgs& args) const override {
    const View& in = args.inputs[0];
    const View& out = args.outputs[0];
    split_across_threads(
        *this, args, threads_for(args, static_cast<double>(count_) / 4), count_, [&](WorkRange range) {
          const std::int64_t skipped = range.begin * static_cast<std::int64_t>(size_of(narrow_type_));
          const std::int64_t count = range.end - range.begin;
          widens_ ? widen(narrow_type_, in.data + skipped, out.as<float>() + range.begin, count)
                  : narrow(narrow_type_, in.as<float>() + range.begin, out.data + skipped, count);
        });
  }

 private:
  bool widens_;
  ElementType narrow_type_;
  std::int64_t count_;
};

}  // namespace

bool has_conversion(ElementType from, ElementType to) {
  using enum ElementType;
  const ElementType other = from == f32 ? to : from;
  return (from == f32 || to == f32) && (other == u8 || other == f16 || other == bf16);
}

Layer make_conversion(const Node& node) {
  if (!node.is<op::Convert>() || !has_conversion(node.input(0).type(), node.output_info().type))
    return nullptr;
  return std::make_unique<Conversion>(node);
}

}  // namespace ocellus::cpu
