#include "runtime/ops/window.hpp"

#include <algorithm>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

void fill(Shape& list, std::size_t axes, std::int64_t least, std::string_view what) {
  // Below this, sums and products of two such numbers cannot overflow.
  constexpr std::int64_t limit = std::int64_t{1} << 30U;
  if (list.empty()) list.assign(axes, least);
  check(list.size() == axes, "expected {} for {} spatial axes, found {}", what, axes, list);
  check(std::ranges::all_of(list, [&](std::int64_t value) { return value >= least && value <= limit; }),
        "expected {} from {} to {}, found {}", what, least, limit, list);
}

std::int64_t divide_rounding_up(std::int64_t a, std::int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

}  // namespace

void Window::fields(Fields& field) {
  field("kernel", kernel);
  field("strides", strides);
  field("dilations", dilations);
  field("pads_begin", pads_begin);
  field("pads_end", pads_end);
  field("auto_pad", auto_pad);
  field("ceil", ceil);
}

Window Window::filled(std::size_t axes) const {
  Window window = *this;
  if (auto_pad != AutoPad::none) window.pads_begin = window.pads_end = {};
  fill(window.strides, axes, 1, "strides");
  fill(window.dilations, axes, 1, "dilations");
  fill(window.pads_begin, axes, 0, "padding");
  fill(window.pads_end, axes, 0, "padding");
  return window;
}

std::int64_t Window::extent(std::size_t axis, std::int64_t kernel_size) const {
  check(kernel_size > 0, "expected a positive kernel size, found {}", kernel_size);
  return checked_sum(checked_product(kernel_size - 1, dilations[axis]), 1);
}

Window Window::resolved(const Shape& input_size, const Shape& kernel_size) const {
  Window window = filled(input_size.size());
  window.kernel = kernel_size;
  window.auto_pad = AutoPad::none;
  if (auto_pad == AutoPad::none) return window;
  window.ceil = false;
  for (std::size_t axis = 0; axis < input_size.size(); ++axis) {
    const std::int64_t stride = window.strides[axis];
    const std::int64_t last_start = (divide_rounding_up(input_size[axis], stride) - 1) * stride;
    const std::int64_t total =
        std::max<std::int64_t>(last_start - input_size[axis] + window.extent(axis, kernel_size[axis]), 0);
    window.pads_begin[axis] = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    window.pads_end[axis] = total - window.pads_begin[axis];
  }
  return window;
}

std::vector<Dimension> Window::output_size(const std::vector<Dimension>& input_size,
                                           const std::vector<Dimension>& kernel_size) const {
  const Window window = filled(input_size.size());
  check(kernel_size.size() == input_size.size(), "expected a kernel with {} axes, found {}",
        input_size.size(), PartialShape(kernel_size));
  std::vector<Dimension> sizes(input_size.size());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!kernel_size[axis].is_static()) continue;
    const std::int64_t span = window.extent(axis, kernel_size[axis].size());
    if (!input_size[axis].is_static()) continue;
    const std::int64_t stride = window.strides[axis];
    if (auto_pad != AutoPad::none) {
      sizes[axis] = divide_rounding_up(input_size[axis].size(), stride);
      continue;
    }
    const std::int64_t data_end = checked_sum(input_size[axis].size(), window.pads_begin[axis]);
    const std::int64_t room = checked_sum(data_end, window.pads_end[axis]) - span;
    check(room > (ceil ? -stride : -1), "a kernel of {} does not fit a padded input of {}",
          PartialShape(kernel_size), PartialShape(input_size));
    const std::int64_t steps = ceil ? divide_rounding_up(room, stride) : room / stride;
    sizes[axis] = ceil && checked_product(steps, stride) >= data_end ? steps : steps + 1;
  }
  return sizes;
}

WindowTaps::WindowTaps(Window window, Shape input_size, Shape output_size)
    : window_(std::move(window)),
      input_size_(std::move(input_size)),
      output_size_(std::move(output_size)),
      position_(output_size_.size()),
      kernel_elements_(element_count(window_.kernel)) {
  byte_size(ElementType::i64, window_.kernel);  // Rejects a kernel too large for the offset table.
}

bool WindowTaps::next_block() {
  constexpr std::int64_t max_entries = 1 << 16;
  constexpr std::int64_t max_positions = 512;
  first_ += count_;
  count_ = std::min(std::clamp<std::int64_t>(max_entries / kernel_elements_, 1, max_positions),
                    element_count(output_size_) - first_);
  table_.resize(static_cast<std::size_t>(count_ * kernel_elements_));
  Shape kernel_index(position_.size());
  for (std::int64_t i = 0; i < count_; ++i, next_index(position_, output_size_)) {
    for (std::int64_t k = 0; k < kernel_elements_; ++k, next_index(kernel_index, window_.kernel)) {
      table_[static_cast<std::size_t>(k * count_ + i)] = offset(kernel_index);
    }
  }
  return count_ > 0;
}

std::int64_t WindowTaps::offset(const Shape& kernel_index) const {
  std::int64_t offset = 0;
  bool inside = true;
  for (std::size_t axis = 0; axis < position_.size(); ++axis) {
    const std::int64_t at = position_[axis] * window_.strides[axis] - window_.pads_begin[axis] +
                            kernel_index[axis] * window_.dilations[axis];
    if (at >= input_size_[axis] + window_.pads_end[axis]) return past_padding;
    inside = inside && at >= 0 && at < input_size_[axis];
    if (inside) offset = offset * input_size_[axis] + at;
  }
  return inside ? offset : in_padding;
}

}  // namespace ocellus::op
