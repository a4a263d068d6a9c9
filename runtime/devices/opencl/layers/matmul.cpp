#include "runtime/devices/opencl/layers/convolution.hpp"
#include "runtime/ops/matrix.hpp"

namespace ocellus::opencl {
namespace {

Layer make_packed_matmul(const LayerSpec& spec, const op::MatMul& op) {
  const Shape a = spec.input_shape();
  const Convolver launch = Convolver::of_rows(spec, value_of(spec.node.input(1)), op.transpose_b,
                                              element_count(a) / a.back(), a.back());
  const Epilogue epilogue(spec);
  Kernel::Traits traits{launch.name(), true, 0, launch.flops(), {}, epilogue.absorbed()};
  traits.absorbed_inputs.push_back(1);
  return make_layer(traits, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    launch.enqueue(queue, inputs[0], epilogue.store_args(inputs, outputs[0]));
  });
}

/// An operand as a batch of matrices. `depth` is the axis that is summed over, and `lines` is the other axis,
/// which gives the result's rows or columns.
struct Matrices {
  Shape batch;
  std::int64_t lines = 1;
  std::int64_t depth = 0;
  int line_step = 0;
  int depth_step = 1;

  Matrices(const Shape& shape, bool depth_last) : depth(shape.back()) {
    if (shape.size() == 1) return;
    batch.assign(shape.begin(), shape.end() - 2);
    lines = shape[batch.size()];
    line_step = narrow(depth);
    if (depth_last) return;
    std::swap(lines, depth);
    std::swap(line_step, depth_step);
  }

  Shape batch_strides(std::size_t rank) const {
    Shape strides = dense_strides(batch, rank);
    for (std::int64_t& stride : strides) stride *= lines * depth;
    return strides;
  }
};

Layer make_batched_matmul(const LayerSpec& spec, const op::MatMul& op) {
  const Matrices a(spec.input_shape(0), !op.transpose_a);
  const Matrices b(spec.input_shape(1), op.transpose_b);
  const Shape batch = broadcast(a.batch, b.batch).to_shape();
  if (!fits_loop_nest(batch)) return nullptr;
  const LoopNest loops =
      make_loop_nest(batch, {a.batch_strides(batch.size()), b.batch_strides(batch.size())});
  const GemmShape sizes{narrow(a.lines), narrow(b.lines), narrow(a.depth), a.line_step,
                        a.depth_step,    b.depth_step,    b.line_step};
  const WorkGroups groups{divide_up(sizes.rows, tile_rows), divide_up(sizes.columns, tile_columns),
                          loops.count};
  // Always use f32: neither operand is constant, so their range cannot be checked against that of f16.
  const KernelEntry entry = spec.context.entry("gemm.cl", "multiply");
  const Epilogue epilogue(spec);
  const double flops = 2.0 * loops.count * sizes.rows * sizes.columns * sizes.depth;
  return make_layer({entry.name, false, 0, flops, {}, epilogue.absorbed()},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      StoreArgs store_args = epilogue.store_args(inputs, outputs[0]);
                      store_args.pitches.output = sizes.columns;
                      queue.launch(entry, groups, sizes, loops, inputs[0], inputs[1], store_args.epilogue,
                                   store_args.operand, store_args.output, store_args.pitches);
                    });
}

bool supports_matmul(const Node& node) {
  return lowering::head_of(node).as<op::MatMul>() != nullptr && lowering::is_f32(node);
}

Layer make_matmul(const LayerSpec& spec) {
  const op::MatMul& op = *lowering::head_of(spec.node).as<op::MatMul>();
  const bool packs = value_of(spec.node.input(1)) && spec.input_shape(1).size() == 2 && !op.transpose_a;
  return packs ? make_packed_matmul(spec, op) : make_batched_matmul(spec, op);
}

}  // namespace

const LayerFactory matmul_factory{supports_matmul, make_matmul};

}  // namespace ocellus::opencl
