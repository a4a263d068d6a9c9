// Runs layers depth first: each makes just the lines that the next one is about to read, into a small ring.
// Large feature maps then never leave the core's own cache.
#include <array>

#include "runtime/devices/cpu/layers/line_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// A few spare cache lines keep a ring's lines out of each other's sets in the cache.
std::int64_t ring_step(const Geometry& reader) {
  return (divide_up(reader.x.input * reader.channels, 16) + 9) * 16;
}

class ChainLayer final : public Kernel {
 public:
  ChainLayer(const Node& node, const Chain& chain, WeightCache& weights) {
    traits_ = {"chain", true};
    Port data = node.input(0);
    std::size_t first = 0;
    for (const Chain::Link& link : chain.links) {
      // A link's operands follow the last one's; the slot before them stands in for its data.
      const auto operands = std::span(node.inputs()).subspan(first, link.operands + 1);
      Ports inputs(operands.begin(), operands.end());
      inputs[0] = data;
      data = make_node(link.op, inputs);
      Layer layer = make_pooling(*data.node());
      if (!layer) layer = make_convolution(*data.node(), weights);
      traits_.flops += layer->traits().flops;
      for (const std::size_t input : layer->traits().absorbed_inputs)
        traits_.absorbed_inputs.push_back(first + input);
      stages_.push_back(
          {std::unique_ptr<LineLayer>(&dynamic_cast<LineLayer&>(*layer.release())), first, operands.size()});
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
    traits_.scratch_bytes = rings_size_ * sizeof(float) + own_scratch;
  }

  void run(const KernelArgs& args) const override {
    const Geometry& last = stages_.back().layer->geometry();
    const Lines output = Lines::of(args.outputs[0], last.x.output);
    share_out(*this, args, args.threads, last.batch * last.y.output, [&](Share share) {
      Progress progress{args, share.scratch};
      for (std::int64_t line = share.begin; line < share.end; ++line)
        make_line(progress, stages_.size() - 1, line, output[line]);
    });
  }

 private:
  struct Stage {
    std::unique_ptr<LineLayer> layer;
    std::size_t first_input = 0;
    std::size_t input_count = 0;
    /// Where the ring that it reads is in the scratch memory.
    std::size_t ring_start = 0;
  };

  struct Progress {
    const KernelArgs& args;
    float* scratch = nullptr;
    /// For each stage, the first of its input lines that has not been made.
    std::array<std::int64_t, Chain::longest> next{};
  };

  void make_line(Progress& progress, std::size_t index, std::int64_t line, Rows out) const {
    const Stage& stage = stages_[index];
    const Geometry& g = stage.layer->geometry();
    Lines input = Lines::of(progress.args.inputs[0], g.x.input);
    if (index > 0) {
      input = {{progress.scratch + stage.ring_start, g.channels}, ring_step(g), g.y.span(1)};
      const std::int64_t top = line / g.y.output * g.y.input;
      const std::int64_t start = g.y.source(line % g.y.output);
      const std::int64_t end = top + std::clamp<std::int64_t>(start + input.ring, 0, g.y.input);
      std::int64_t& next = progress.next[index];
      for (next = std::max(next, top + std::clamp<std::int64_t>(start, 0, g.y.input)); next < end; ++next) {
        make_line(progress, index - 1, next, input[next]);
      }
    }
    const KernelArgs args{progress.args.inputs.subspan(stage.first_input, stage.input_count),
                          progress.args.outputs};
    stage.layer->make_line({args, input, line, out, progress.scratch + rings_size_});
  }

  std::vector<Stage> stages_;
  std::size_t rings_size_ = 0;
};

}  // namespace

Layer make_chain(const Node& node, WeightCache& weights) {
  const auto* chain = node.as<Chain>();
  return chain != nullptr ? std::make_unique<ChainLayer>(node, *chain, weights) : nullptr;
}

}  // namespace ocellus::cpu
