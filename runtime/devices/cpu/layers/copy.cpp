#include <cstring>

#include "runtime/devices/cpu/layers/masked_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::cpu {
namespace {

template <std::size_t Bytes>
void copy_short_rows(RowsOf<std::byte> from, RowsOf<std::byte> to, std::int64_t rows) {
  for (std::int64_t row = 0; row < rows; ++row) std::memcpy(to.row(row), from.row(row), Bytes);
}

/// Detectors slice their boxes into one, two or four numbers, which take less time than a call to memcpy().
void copy_byte_rows(RowsOf<std::byte> from, RowsOf<std::byte> to, Extent bytes) {
  switch (bytes.width) {
    case 4: return copy_short_rows<4>(from, to, bytes.rows);
    case 8: return copy_short_rows<8>(from, to, bytes.rows);
    case 16: return copy_short_rows<16>(from, to, bytes.rows);
    default:
      for (std::int64_t row = 0; row < bytes.rows; ++row)
        std::memcpy(to.row(row), from.row(row), static_cast<std::size_t>(bytes.width));
  }
}

/// Copies the parts of a tensor along one axis: into the tensor for Concat, and out of it for other ops.
class Copy final : public Kernel, public MaskedLayer {
 public:
  struct Part {
    std::int64_t start = 0;
    std::int64_t length = 0;
  };

  Copy(ElementType type, const Shape& whole, std::size_t axis, std::vector<Part> parts, bool joins)
      : element_(static_cast<std::int64_t>(size_of(type))),
        rows_(product(whole, 0, axis)),
        width_(product(whole, axis, whole.size())),
        parts_(std::move(parts)),
        joins_(joins) {
    // True if each part is a range of columns in every row, rather than one contiguous range.
    const bool columns = rows_ > 1 && axis + 1 == whole.size();
    traits_ = {"copy", columns};
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      parts_[i].start *= width_ / whole[axis];
      parts_[i].length *= width_ / whole[axis];
      if (parts_[i].length > 0 && (rows_ == 1 || columns))
        traits_.embeddings.push_back({joins, i, parts_[i].start, columns});
    }
  }

  void run(const KernelArgs& args) const override { copy(args, rows_); }
  /// The parts must be ranges of channels.
  void run_masked(const KernelArgs& args, PixelRuns runs) const override { copy(args, pixel_count(runs)); }

 private:
  void copy(const KernelArgs& args, std::int64_t rows) const {
    const View& whole = joins_ ? args.outputs[0] : args.inputs[0];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const View& view = joins_ ? args.inputs[i] : args.outputs[i];
      const std::int64_t bytes = parts_[i].length * element_;
      RowsOf<std::byte> from{whole.data + parts_[i].start * element_,
                             (traits_.takes_pitch ? whole.pitch : width_) * element_};
      RowsOf<std::byte> to{view.data, traits_.takes_pitch ? view.pitch * element_ : bytes};
      if (from.data == to.data || bytes == 0) continue;
      if (joins_) std::swap(from, to);
      split_across_threads(
          *this, args, threads_for(args, static_cast<double>(rows * bytes) / 8), rows, [&](WorkRange range) {
            copy_byte_rows(from.from(range.begin), to.from(range.begin), {range.end - range.begin, bytes});
          });
    }
  }

  std::int64_t element_;
  std::int64_t rows_;
  std::int64_t width_;
  std::vector<Part> parts_;
  /// True for Concat: the parts are the inputs, and the whole tensor is the output.
  bool joins_;
};

Layer make_slice(const Node& node) {
  const auto ranges = slice_ranges(node);
  const Shape shape = static_shape(node.input(0));
  if (!ranges || shape.empty()) return nullptr;
  std::optional<std::size_t> cut;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const op::Slice::Range& range = (*ranges)[axis];
    if (range.step != 1 && range.count > 1) return nullptr;
    if (range.count == shape[axis]) continue;
    if (cut) return nullptr;
    cut = axis;
  }
  const op::Slice::Range& range = (*ranges)[cut.value_or(0)];
  return std::make_unique<Copy>(node.input(0).type(), shape, cut.value_or(0),
                                std::vector<Copy::Part>{{range.start, range.count}}, false);
}

}  // namespace

Layer make_copy(const Node& node) {
  const ElementType type = node.input(0).type();
  if (keeps_element_order(node)) {
    const std::int64_t count = element_count(static_shape(node.input(0)));
    return std::make_unique<Copy>(type, Shape{count}, 0, std::vector<Copy::Part>{{0, count}}, false);
  }
  if (node.is<op::Slice>()) return make_slice(node);
  const bool joins = node.is<op::Concat>();
  if (!joins && !node.is<op::Split>()) return nullptr;

  const Shape whole = joins ? node.output_info().shape.to_shape() : static_shape(node.input(0));
  const std::size_t axis =
      normalize_axis(joins ? node.as<op::Concat>()->axis : node.as<op::Split>()->axis, whole.size());
  std::vector<Copy::Part> parts;
  std::int64_t start = 0;
  for (std::size_t i = 0; i < (joins ? node.inputs().size() : node.output_count()); ++i) {
    const std::int64_t length = (joins ? node.input(i).info() : node.output_info(i)).shape[axis].size();
    parts.push_back({start, length});
    start += length;
  }
  return std::make_unique<Copy>(type, whole, axis, std::move(parts), joins);
}

}  // namespace ocellus::cpu
