#include "runtime/devices/opencl/layers/convolution.hpp"
#include "runtime/ops/matrix.hpp"

namespace ocellus::opencl {
namespace {

Layer by_weights(const Site& site, const op::MatMul& op) {
  const Shape a = site.input_shape();
  const Convolver launch = Convolver::of_rows(site, value_of(site.node.input(1)), op.transpose_b,
                                              element_count(a) / a.back(), a.back());
  const Epilogue epilogue(site);
  Kernel::Traits traits{launch.name(), true, 0, launch.flops(), {}, epilogue.absorbed()};
  traits.absorbed_inputs.push_back(1);
  return make_layer(traits, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    launch.enqueue(queue, inputs[0], epilogue.outlet(inputs, outputs[0]));
  });
}

/// An operand as matrices whose depth is summed over, and whose lines are the product's rows or columns.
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

Layer by_tensor(const Site& site, const op::MatMul& op) {
  const Matrices a(site.input_shape(0), !op.transpose_a);
  const Matrices b(site.input_shape(1), op.transpose_b);
  const Shape batch = broadcast(a.batch, b.batch).to_shape();
  if (!can_walk(batch)) return nullptr;
  const Walk walk = walk_over(batch, {a.batch_strides(batch.size()), b.batch_strides(batch.size())});
  const Product sizes{narrow(a.lines), narrow(b.lines), narrow(a.depth), a.line_step,
                      a.depth_step,    b.depth_step,    b.line_step};
  const Groups groups{divide_up(sizes.rows, tile_rows), divide_up(sizes.columns, tile_columns), walk.count};
  // In f32 always: no weights bound the products of two tensors that are computed.
  const Entry entry = site.context.entry("products.cl", "multiply");
  const Epilogue epilogue(site);
  const double flops = 2.0 * walk.count * sizes.rows * sizes.columns * sizes.depth;
  return make_layer({entry.name, false, 0, flops, {}, epilogue.absorbed()},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      Outlet outlet = epilogue.outlet(inputs, outputs[0]);
                      outlet.pitches.output = sizes.columns;
                      queue.launch(entry, groups, sizes, walk, inputs[0], inputs[1], outlet.tail,
                                   outlet.operand, outlet.output, outlet.pitches);
                    });
}

bool takes_matmul(const Node& node) {
  return lowering::head_of(node).as<op::MatMul>() != nullptr && lowering::is_f32(node);
}

Layer make_matmul(const Site& site) {
  const op::MatMul& op = *lowering::head_of(site.node).as<op::MatMul>();
  const bool packs = value_of(site.node.input(1)) && site.input_shape(1).size() == 2 && !op.transpose_a;
  return packs ? by_weights(site, op) : by_tensor(site, op);
}

}  // namespace

const Family matmul_family{takes_matmul, make_matmul};

}  // namespace ocellus::opencl
