#include "runtime/ops/reduction.hpp"

#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// Sums the middle axis of [outer, length, inner].
class Sum final : public Kernel {
 public:
  Sum(const Shape& shape, std::size_t first, std::size_t end, bool mean)
      : outer_(product(shape, 0, first)),
        length_(product(shape, first, end)),
        inner_(product(shape, end, shape.size())),
        scale_(mean ? 1 / static_cast<float>(length_) : 1) {
    traits_ = {"sum"};
  }

  void run(const KernelArgs& args) const override {
    const ConstRows in{args.inputs[0].as<float>(), length_ * inner_};
    const Rows out{args.outputs[0].as<float>(), inner_};
    split_across_threads(*this, args, threads_for(args, static_cast<double>(outer_ * in.pitch) / 4), outer_,
                         [&](WorkRange range) {
                           if (inner_ == 1)
                             return sum_rows(in.from(range.begin), scale_, out.from(range.begin),
                                             {range.end - range.begin, length_});
                           for (std::int64_t i = range.begin; i < range.end; ++i)
                             sum_columns({in.row(i), inner_}, scale_, out.row(i), {length_, inner_});
                         });
  }

 private:
  std::int64_t outer_;
  std::int64_t length_;
  std::int64_t inner_;
  float scale_;
};

class Softmax final : public Kernel {
 public:
  explicit Softmax(const Shape& shape) : extent_{element_count(shape) / shape.back(), shape.back()} {
    traits_ = {"softmax", true};
  }

  void run(const KernelArgs& args) const override {
    split_across_threads(*this, args, threads_for(args, static_cast<double>(extent_.rows * extent_.width)),
                         extent_.rows, [&](WorkRange range) {
                           softmax_rows(rows_of(args.inputs[0]).from(range.begin),
                                        rows_of(args.outputs[0]).from(range.begin),
                                        {range.end - range.begin, extent_.width});
                         });
  }

 private:
  Extent extent_;
};

}  // namespace

Layer make_reduction(const Node& node) {
  if (!is_f32(node)) return nullptr;
  const Shape shape = static_shape(node.input(0));
  if (const auto* softmax = node.as<op::Softmax>()) {
    if (softmax->log || shape.empty() || normalize_axis(softmax->axis, shape.size()) + 1 != shape.size())
      return nullptr;
    return std::make_unique<Softmax>(shape);
  }
  const auto* reduce = node.as<op::Reduce>();
  if (reduce == nullptr || (reduce->kind != op::ReduceKind::sum && reduce->kind != op::ReduceKind::mean))
    return nullptr;
  if (!value_of(node.input(1))) return nullptr;
  std::set<std::size_t> axes;
  for (const std::int64_t axis : value_of(node.input(1)).to_vector<std::int64_t>())
    axes.insert(normalize_axis(axis, shape.size()));
  if (axes.empty() || *axes.rbegin() - *axes.begin() + 1 != axes.size()) return nullptr;
  return std::make_unique<Sum>(shape, *axes.begin(), *axes.rbegin() + 1,
                               reduce->kind == op::ReduceKind::mean);
}

}  // namespace ocellus::cpu
