// Runs layers depth first: each computes only the image rows (lines) that the next one is about to read, into
// a small ring buffer. Large feature maps then never leave the core's L2 cache.
#include <array>
#include <optional>

#include "runtime/devices/cpu/integer/grids.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/layers/line_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

template <class T>
class ChainLayer final : public Kernel {
 public:
  ChainLayer(const Node& node, const Chain& chain, WeightCache& weights, ComputePrecision precision) {
    traits_ = {sizeof(T) == 1 ? "int8 chain" : "chain", true};
    Port data = node.input(0);
    std::size_t first = 0;
    for (const Chain::Link& link : chain.links) {
      // A link's operands follow those of the previous link. The input before them is a placeholder for the
      // link's data.
      const auto operands = std::span(node.inputs()).subspan(first, link.operands + 1);
      Ports inputs(operands.begin(), operands.end());
      inputs[0] = data;
      data = make_node(link.op, inputs);
      if (only_quantizes(*data.node())) {
        quantizer_ = quantizing_table(value_of(inputs.back()));
        break;
      }
      Layer layer = make_integer_layer(*data.node(), weights);
      if (!layer) layer = make_pooling(*data.node());
      if (!layer) layer = make_convolution(*data.node(), weights, precision);
      if (layer->traits().name.ends_with("f16")) traits_.name = "chain f16";
      traits_.flops += layer->traits().flops;
      for (const std::size_t input : layer->traits().absorbed_inputs)
        traits_.absorbed_inputs.push_back(first + input);
      stages_.push_back({std::unique_ptr<LineLayerOf<T>>(&dynamic_cast<LineLayerOf<T>&>(*layer.release())),
                         first, operands.size()});
      first += link.operands;
    }
    std::size_t own_scratch = 0;
    for (Stage& stage : stages_) {
      own_scratch = std::max(own_scratch, stage.layer->traits().scratch_bytes);
      if (&stage == &stages_.front()) continue;
      const Geometry& g = stage.layer->geometry();
      stage.ring_start = rings_size_;
      rings_size_ += static_cast<std::size_t>(g.y.span(1) * ring_step(g));
    }
    last_line_start_ = rings_size_;
    if (const Geometry& last = stages_.back().layer->geometry(); quantizer_)
      rings_size_ += scratch_for(last.x.output * last.filters) / sizeof(T);
    traits_.scratch_bytes = rings_size_ * sizeof(T) + own_scratch;
  }

  void run(const KernelArgs& args) const override {
    const Geometry& last = stages_.back().layer->geometry();
    split_across_threads(*this, args, args.threads, last.batch * last.y.output, [&](WorkRange range) {
      Progress progress{args, reinterpret_cast<T*>(range.scratch)};
      for (std::int64_t line = range.begin; line < range.end; ++line) write_line(progress, line);
    });
  }

 private:
  struct Stage {
    std::unique_ptr<LineLayerOf<T>> layer;
    std::size_t first_input = 0;
    std::size_t input_count = 0;
    /// The offset of this stage's input ring buffer in the scratch memory.
    std::size_t ring_start = 0;
  };

  struct Progress {
    const KernelArgs& args;
    T* scratch = nullptr;
    /// For each stage, the first of its input lines that has not been computed yet.
    std::array<std::int64_t, Chain::max_links> next{};
  };

  /// The distance between lines in a ring buffer. A few extra cache lines keep them from mapping to the same
  /// cache sets.
  static std::int64_t ring_step(const Geometry& reader) {
    constexpr std::int64_t in_cache_line = 64 / sizeof(T);
    return (divide_up(reader.x.input * reader.channels, in_cache_line) + 9) * in_cache_line;
  }

  void write_line(Progress& progress, std::int64_t line) const {
    const Geometry& last = stages_.back().layer->geometry();
    const View& out = progress.args.outputs[0];
    if (!quantizer_)
      return compute_line(progress, stages_.size() - 1, line, LinesOf<T>::of(out, last.x.output)[line]);
    if constexpr (std::is_same_v<T, float>) {
      const Rows floats{progress.scratch + last_line_start_, last.filters};
      compute_line(progress, stages_.size() - 1, line, floats);
      quantizer_->apply(quantize_rows, floats, LinesOf<std::uint8_t>::of(out, last.x.output)[line], 0,
                        {last.x.output, last.filters});
    }
  }

  void compute_line(Progress& progress, std::size_t index, std::int64_t line, RowsOf<T> out) const {
    const Stage& stage = stages_[index];
    const Geometry& g = stage.layer->geometry();
    auto input = LinesOf<T>::of(progress.args.inputs[0], g.x.input);
    if (index > 0) {
      input = {{progress.scratch + stage.ring_start, g.channels}, ring_step(g), g.y.span(1)};
      const std::int64_t top = line / g.y.output * g.y.input;
      const std::int64_t start = g.y.source(line % g.y.output);
      const std::int64_t end = top + std::clamp<std::int64_t>(start + input.ring, 0, g.y.input);
      std::int64_t& next = progress.next[index];
      for (next = std::max(next, top + std::clamp<std::int64_t>(start, 0, g.y.input)); next < end; ++next) {
        compute_line(progress, index - 1, next, input[next]);
      }
    }
    const KernelArgs args{progress.args.inputs.subspan(stage.first_input, stage.input_count),
                          progress.args.outputs};
    stage.layer->compute_line(
        {args, input, line, out, reinterpret_cast<float*>(progress.scratch + rings_size_)});
  }

  std::vector<Stage> stages_;
  /// Rounds the last stage's lines to bytes. They pass through one more buffer, after the stages' rings.
  std::optional<ChannelTable> quantizer_;
  std::size_t last_line_start_ = 0;
  std::size_t rings_size_ = 0;
};

}  // namespace

Layer make_chain(const Node& node, WeightCache& weights, ComputePrecision precision) {
  const auto* chain = node.as<Chain>();
  if (chain == nullptr) return nullptr;
  if (node.input(0).type() == ElementType::f32)
    return std::make_unique<ChainLayer<float>>(node, *chain, weights, precision);
  return std::make_unique<ChainLayer<std::uint8_t>>(node, *chain, weights, precision);
}

}  // namespace ocellus::cpu
