#include <cstring>

#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// Fills a dense output from an input of 4-byte elements that is read with any strides.
class StridedCopy final : public Kernel {
 public:
  StridedCopy(const Shape& shape, const Shape& strides, std::int64_t start)
      : start_(start), count_(element_count(shape)) {
    traits_ = {"strided copy"};
    std::int64_t dense = 1;
    for (std::size_t i = shape.size(); i-- > 0; dense *= shape[i]) {
      if (shape[i] == 1) continue;
      const bool joins = !outer_.empty() && outer_.back().from * outer_.back().size == strides[i];
      joins ? void(outer_.back().size *= shape[i]) : outer_.push_back({shape[i], strides[i], dense});
    }
    outer_.resize(std::max<std::size_t>(outer_.size(), 2));
    columns_ = outer_.front();
    outer_.erase(outer_.begin());
    // If the input is contiguous along a different axis from the output, those two axes form a plane to
    // transpose.
    auto rows = columns_.from == 1 ? outer_.end() : std::ranges::find(outer_, 1, &Axis::from);
    if (rows == outer_.end()) rows = outer_.begin();
    rows_ = *rows;
    outer_.erase(rows);
  }

  void run(const KernelArgs& args) const override {
    // Threads divide the longer side of the planes.
    const bool by_rows = rows_.size >= columns_.size;
    const Axis& divided = by_rows ? rows_ : columns_;
    split_across_threads(
        *this, args, threads_for(args, static_cast<double>(count_)), divided.size, [&](WorkRange range) {
          const Extent extent{by_rows ? range.end - range.begin : rows_.size,
                              by_rows ? columns_.size : range.end - range.begin};
          for (std::int64_t plane = 0; plane < count_ / (rows_.size * columns_.size); ++plane) {
            const float* from = args.inputs[0].as<float>() + start_ + range.begin * divided.from;
            float* to = args.outputs[0].as<float>() + range.begin * divided.to;
            std::int64_t rest = plane;
            for (const Axis& axis : outer_) {
              from += rest % axis.size * axis.from;
              to += rest % axis.size * axis.to;
              rest /= axis.size;
            }
            copy_plane({from, rows_.from}, {to, rows_.to}, extent);
          }
        });
  }

 private:
  /// `from` and `to` are the strides in the input and the output, in elements.
  struct Axis {
    std::int64_t size = 1;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  void copy_plane(ConstRows from, Rows to, Extent extent) const {
    if (columns_.from != 1 && from.pitch == 1)
      return transpose({from.data, columns_.from}, to, {extent.width, extent.rows});
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      if (columns_.from == 1) {
        std::memcpy(to.row(row), from.row(row), static_cast<std::size_t>(extent.width) * sizeof(float));
        continue;
      }
      for (std::int64_t i = 0; i < extent.width; ++i)
        std::memcpy(to.row(row) + i, from.row(row) + i * columns_.from, sizeof(float));
    }
  }

  std::int64_t start_;
  std::int64_t count_;
  Axis columns_;
  Axis rows_;
  std::vector<Axis> outer_;
};

}  // namespace

Layer make_strided_copy(const Node& node) {
  if (size_of(node.input(0).type()) != sizeof(float)) return nullptr;
  const Shape input = static_shape(node.input(0));
  const Shape output = node.output_info().shape.to_shape();
  const Shape dense = strides_of(input);
  Shape strides;
  std::int64_t start = 0;
  if (node.is<op::Transpose>()) {
    for (const std::int64_t axis : transpose_order(node)) strides.push_back(dense[axis]);
  } else if (node.is<op::Broadcast>()) {
    strides.resize(output.size() - input.size());
    for (std::size_t axis = 0; axis < input.size(); ++axis)
      strides.push_back(input[axis] > 1 ? dense[axis] : 0);
  } else if (const auto ranges = slice_ranges(node)) {
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const op::Slice::Range& range = (*ranges)[axis];
      strides.push_back(range.count > 1 ? range.step * dense[axis] : 0);
      start += range.start * dense[axis];
    }
  } else {
    return nullptr;
  }
  return std::make_unique<StridedCopy>(output, strides, start);
}

}  // namespace ocellus::cpu
