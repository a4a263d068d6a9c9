#include "runtime/incremental/masked_nodes.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/cpu_device.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/integer/kernels/rows.hpp"

namespace ocellus::incremental {
namespace {

constexpr std::int64_t run_fields = sizeof(cpu::PixelRun) / sizeof(std::int32_t);

/// The tensor holds the number of runs, and then the runs.
cpu::PixelRuns runs_in(const KernelArgs& args) {
  const auto* values = args.inputs.back().as<const std::int32_t>();
  return {reinterpret_cast<const cpu::PixelRun*>(values + 1), static_cast<std::size_t>(values[0])};
}

/// An op that only carries its kernel to the planner.
struct KernelOp {
  std::string type;
  std::vector<TensorInfo> outputs;
  std::function<cpu::Layer(WeightCache&, ComputePrecision)> make_kernel;

  std::string_view name() const { return type; }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return outputs; }
  void evaluate(Tensors /*inputs*/, Tensors /*outputs*/) const {
    unsupported("{} of a masked graph has no reference implementation", type);
  }
};

TensorInfo without_value(const Port& port) { return {port.type(), port.shape()}; }

class MaskedKernel final : public Kernel {
 public:
  explicit MaskedKernel(cpu::Layer layer)
      : layer_(std::move(layer)), masked_(dynamic_cast<const cpu::MaskedLayer&>(*layer_)) {
    traits_ = layer_->traits();
    traits_.scratch_bytes = std::max(traits_.scratch_bytes, masked_.masked_scratch_bytes());
  }

  void run(const KernelArgs& args) const override {
    if (const cpu::PixelRuns runs = runs_in(args); !runs.empty())
      masked_.run_masked({args.inputs, args.outputs, args.scratch}, runs);
  }

 private:
  cpu::Layer layer_;
  const cpu::MaskedLayer& masked_;
};

template <class T>
cpu::RowsOf<T> pixels_of(const View& view) {
  return {view.as<T>(), view.pitch};
}

template <class T>
class PackPixels final : public Kernel {
 public:
  explicit PackPixels(const Shape& map) : width_(map[2]), channels_(map[3]) { traits_ = {"pack", true}; }

  void run(const KernelArgs& args) const override {
    for (const cpu::PixelRun& run : runs_in(args)) {
      cpu::copy_rows(pixels_of<const T>(args.inputs[0]).from(run.y * width_ + run.x),
                     pixels_of<T>(args.outputs[0]).from(run.row), {run.length, channels_});
    }
  }

 private:
  std::int64_t width_;
  std::int64_t channels_;
};

template <class T>
class UpdateCache final : public Kernel {
 public:
  explicit UpdateCache(const Shape& map) : width_(map[2]), channels_(map[3]) {
    // The memory planner then places the output in the cache, so the other pixels need no copy.
    traits_ = {.name = "cache", .takes_pitch = true, .embeddings = {Embedding{}}};
  }

  void run(const KernelArgs& args) const override {
    for (const cpu::PixelRun& run : runs_in(args)) {
      cpu::copy_rows(pixels_of<const T>(args.inputs[1]).from(run.row),
                     pixels_of<T>(args.outputs[0]).from(run.y * width_ + run.x), {run.length, channels_});
    }
  }

 private:
  std::int64_t width_;
  std::int64_t channels_;
};

template <template <class> class Copy>
Port copy_node(std::string type, const Ports& inputs) {
  const auto make = [shape = cpu::static_shape(inputs[0]), element = inputs[0].type()](
                        WeightCache&, ComputePrecision) -> cpu::Layer {
    if (element == ElementType::u8) return std::make_unique<Copy<std::uint8_t>>(shape);
    return std::make_unique<Copy<float>>(shape);
  };
  return make_node(KernelOp{std::move(type), {without_value(inputs[0])}, make}, inputs);
}

class MaskedDevice final : public cpu::CpuDevice {
 public:
  using CpuDevice::CpuDevice;

  void lower(const Model& /*model*/) const override {}
  std::unique_ptr<Kernel> make_kernel(const Node& node, WeightCache& weights) const override {
    const auto* op = node.as<KernelOp>();
    return op != nullptr ? op->make_kernel(weights, precision()) : CpuDevice::make_kernel(node, weights);
  }
};

}  // namespace

Shape runs_shape(MapSize input, MapSize map) {
  // Runs have gaps between them, as do the ranges of marked blocks, so at most every other place starts one.
  const std::int64_t places =
      std::min<std::int64_t>(map.width, cpu::divide_up(input.width, BlockMask::block));
  return {1 + map.height * cpu::divide_up(places, 2) * run_fields};
}

void write_runs(cpu::PixelRuns runs, const Tensor& tensor) {
  auto* values = tensor.data<std::int32_t>();
  values[0] = static_cast<std::int32_t>(runs.size());
  std::ranges::copy(runs, reinterpret_cast<cpu::PixelRun*>(values + 1));
}

Ports masked_node(const NodePtr& node, Ports inputs, const Port& runs) {
  KernelOp op{std::string(node->type_name()), {}, [node](WeightCache& weights, ComputePrecision precision) {
                cpu::Layer layer = cpu::make_masked_integer_layer(*node, weights);
                if (!layer) layer = cpu::make_masked_convolution(*node, weights, precision);
                if (!layer) layer = cpu::CpuDevice(precision).make_kernel(*node, weights);
                return std::make_unique<MaskedKernel>(std::move(layer));
              }};
  std::ranges::transform(node->outputs(), std::back_inserter(op.outputs), without_value);
  inputs.push_back(runs);
  return make_node(std::move(op), std::move(inputs), node->name())->outputs();
}

Port pack_pixels(const Port& map, const Port& runs) {
  return copy_node<PackPixels>("PackPixels", {map, runs});
}

Port update_cache(const Port& cache, const Port& packed, const Port& runs) {
  return copy_node<UpdateCache>("UpdateCache", {cache, packed, runs});
}

std::shared_ptr<const Device> masked_device(ComputePrecision precision) {
  return std::make_shared<MaskedDevice>(precision);
}

}  // namespace ocellus::incremental
