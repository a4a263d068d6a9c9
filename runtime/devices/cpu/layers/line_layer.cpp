#include "runtime/devices/cpu/layers/line_layer.hpp"

#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {

template <class T>
void LineLayerOf<T>::run(const KernelArgs& args) const {
  const auto input = LinesOf<T>::of(args.inputs[0], g_.x.input);
  const auto output = LinesOf<T>::of(args.outputs[0], g_.x.output);
  const auto cycles = static_cast<double>(g_.output_pixels() * g_.filters * g_.taps()) / 8;
  split_across_threads(*this, args, threads_for(args, cycles), g_.batch * g_.y.output, [&](WorkRange range) {
    for (std::int64_t line = range.begin; line < range.end; ++line)
      compute_line({args, input, line, output[line], range.scratch});
  });
}

template <class T>
WindowAxis::Taps LineLayerOf<T>::window_lines(const LineJobOf<T>& job, const T** lines) const {
  const std::int64_t y = job.line % g_.y.output;
  const std::int64_t top = job.line / g_.y.output * g_.y.input;
  const WindowAxis::Taps taps = g_.y.taps_inside(y);
  for (std::int64_t i = 0; i < taps.count; ++i)
    lines[i] = job.input[top + g_.y.source(y, taps.first + i)].data;
  return taps;
}

template class LineLayerOf<float>;
template class LineLayerOf<std::uint8_t>;

}  // namespace ocellus::cpu
