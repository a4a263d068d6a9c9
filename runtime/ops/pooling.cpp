#include "runtime/ops/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

PartialShape pooled_shape(const Window& window, Infos inputs) {
  expect_inputs(inputs, 1);
  check(!window.kernel.empty() && std::ranges::min(window.kernel) > 0,
        "expected a positive kernel size, found {}", window.kernel);
  const PartialShape shape = expect_rank(inputs[0], window.kernel.size() + 2, "the data");
  if (const PartialShape plane = dimensions_of(shape, 2); plane.is_static()) {
    // A much larger window is nearly all padding, and its cost would not be bounded by any tensor's size
    // limit.
    check(element_count(window.kernel) <= std::max<std::int64_t>(8 * element_count(plane.to_shape()), 4096),
          "a kernel of {} is far larger than an input of {}", window.kernel, plane);
  }
  return joined({dimensions_of(shape, 0, 2),
                 window.output_size(dimensions_of(shape, 2), PartialShape(window.kernel).dimensions())});
}

/// Calls `pool(output, plane, offsets)` for each output element. `plane` is the start of its channel in the
/// input, and `offsets` are the positions that its window reads in that channel.
template <class Pool>
void for_each_window(const Window& window, const Tensor& input, const Tensor& output, const Pool& pool) {
  if (output.size() == 0) return;
  const Shape input_size = sizes_of(input.shape(), 2);
  const Shape output_size = sizes_of(output.shape(), 2);
  const std::int64_t planes = input.shape()[0] * input.shape()[1];
  const std::int64_t plane_in = element_count(input_size);
  const std::int64_t plane_out = element_count(output_size);
  WindowTaps taps(window.resolved(input_size, window.kernel), input_size, output_size);
  Shape table;
  while (taps.next_block()) {
    const auto width = static_cast<std::size_t>(taps.kernel_elements());
    table.clear();
    for (std::size_t i = 0; std::cmp_less(i, taps.count()); ++i) {
      for (std::int64_t k = 0; k < taps.kernel_elements(); ++k) table.push_back(taps.offsets(k)[i]);
    }
    for (std::int64_t plane = 0; plane < planes; ++plane) {
      std::int64_t position = plane * plane_out + taps.first();
      for (std::size_t start = 0; start < table.size(); start += width) {
        pool(position++, plane * plane_in, std::span(table).subspan(start, width));
      }
    }
  }
}

}  // namespace

void MaxPool::fields(Fields& field) {
  window.fields(field);
  field("with_indices", with_indices);
}

std::vector<TensorInfo> MaxPool::infer(Infos inputs) const {
  const PartialShape shape = pooled_shape(window, inputs);
  if (with_indices) return {{inputs[0].type, shape}, {ElementType::i64, shape}};
  return {{inputs[0].type, shape}};
}

void MaxPool::evaluate(Tensors inputs, Tensors outputs) const {
  std::int64_t* indices = with_indices ? outputs[1].data<std::int64_t>() : nullptr;
  with_wide_type(inputs[0].type(), [&]<class T>(T) {
    const Elements<T> x(inputs[0]);
    const auto y = Elements<T>::for_output(outputs[0]);
    for_each_window(window, inputs[0], outputs[0], [&](std::int64_t at, std::int64_t plane, auto offsets) {
      T best = std::numeric_limits<T>::lowest();
      std::int64_t where = -1;
      for (const std::int64_t offset : offsets) {
        if (offset < 0 || (where >= 0 && !(x[plane + offset] > best))) continue;
        where = plane + offset;
        best = x[where];
      }
      y[at] = best;
      // As in OpenVINO, a window that is all padding points to the start of its channel.
      if (indices != nullptr) indices[at] = std::max(where, plane);
    });
    y.store();
  });
}

void AvgPool::fields(Fields& field) {
  window.fields(field);
  field("count_padding", count_padding);
}

std::vector<TensorInfo> AvgPool::infer(Infos inputs) const {
  const PartialShape shape = pooled_shape(window, inputs);
  return {{inputs[0].type, shape}};
}

void AvgPool::evaluate(Tensors inputs, Tensors outputs) const {
  const Elements<double> x(inputs[0]);
  const auto y = Elements<double>::for_output(outputs[0]);
  const bool rounds = !is_float(inputs[0].type());
  for_each_window(window, inputs[0], outputs[0], [&](std::int64_t at, std::int64_t plane, auto offsets) {
    double sum = 0;
    double count = 0;
    for (const std::int64_t offset : offsets) {
      if (offset >= 0) sum += x[plane + offset];
      if (offset >= 0 || (count_padding && offset == WindowTaps::in_padding)) ++count;
    }
    const double mean = count == 0 ? 0 : sum / count;
    y[at] = rounds ? std::nearbyint(mean) : mean;
  });
  y.store();
}

}  // namespace ocellus::op
