#include "runtime/devices/cpu/half/half_weights.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/matrix.hpp"

namespace ocellus::cpu {
namespace {

/// A dense right operand, stored as [depth, columns] or transposed.
StridedMatrix right_matrix(const float* data, std::int64_t depth, std::int64_t columns, bool transposed) {
  return {data, depth, columns, transposed ? 1 : columns, transposed ? depth : 1};
}

/// One thread's part of a GEMM. It runs in blocks, so that the epilogue finds each block still in the cache.
struct GemmPart {
  ConstRows left;
  std::int64_t depth = 0;
  const float* packed = nullptr;
  /// The part's first row and column in the output.
  std::int64_t row = 0;
  std::int64_t column = 0;
  Extent extent;
  /// The destination of the part's rows.
  Rows out;

  /// Tiles of 4, 6 and 8 rows all divide this. Fewer rows than this join the block before them.
  static constexpr std::int64_t row_unit = 4 * gemm_tile_rows;

  /// The rows in each block but the last, for a part with this depth and width.
  static std::int64_t block_rows(std::int64_t depth, std::int64_t width) {
    constexpr std::int64_t block_elements = 6144;
    return std::max<std::int64_t>(block_elements / (depth + width) / row_unit, 2) * row_unit;
  }

  /// Only f16 needs `scratch`.
  void run(const KernelArgs& args, const Epilogue& epilogue, const HalfWeights& half = {},
           float* scratch = nullptr) const {
    const std::int64_t rows = block_rows(depth, extent.width);
    const Store store = epilogue.store(args, row, out).from(0, column);
    for (std::int64_t first = 0, count = 0; first < extent.rows; first += count) {
      count = extent.rows - first < rows + row_unit ? extent.rows - first : rows;
      const Extent block{count, extent.width};
      const HalfRows halves = half.narrow(left.from(first), {block.rows, depth}, scratch, depth);
      half.multiply({left.from(first), block.rows, depth}, halves, packed + column * depth, block.width,
                    store.from(first));
      epilogue.finish(args, row + first, column, store.out.from(first), block);
    }
  }
};

/// Multiplies every row of the input by one constant matrix.
class Dense final : public LineLayer {
 public:
  Dense(const Node& node, bool transposed, WeightCache& cache, ComputePrecision precision)
      : LineLayer({static_shape(node.input(0)), node.output_info().shape.to_shape().back()}),
        epilogue_(node),
        depth_(g_.channels),
        extent_{g_.output_pixels(), g_.filters} {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, packed_key(transposed ? "dense, transposed" : "dense"), [&] {
      Tensor packed(ElementType::f32, {depth_, vector_shape().padded(extent_.width)});
      pack_panels(right_matrix(weights.data<float>(), depth_, extent_.width, transposed),
                  packed.data<float>());
      return packed;
    });
    half_ = {precision, packed_, {depth_, extent_.width, depth_}, cache};
    const std::int64_t rows = std::min(extent_.rows, GemmPart::block_rows(depth_, 1) + GemmPart::row_unit);
    traits_ = {.name = half_.name("gemm"),
               .takes_pitch = true,
               .scratch_bytes = scratch_for(half_.scratch_floats(rows * depth_)),
               .flops = 2.0 * static_cast<double>(extent_.rows) * static_cast<double>(weights.size()),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    // With few rows, the time goes into loading the weights rather than into arithmetic.
    const int threads =
        threads_for(args, std::max(cycles_for(traits_.flops), static_cast<double>(packed_.size()) / 4));
    const bool by_columns = splits_columns(threads, extent_.rows, extent_.width);
    const std::int64_t unit = by_columns ? vector_shape().panel_width : 2;
    const std::int64_t total = by_columns ? extent_.width : extent_.rows;
    split_across_threads(*this, args, threads, divide_up(total, unit), [&](WorkRange range) {
      GemmPart part{.depth = depth_, .packed = packed_.data<float>(), .extent = extent_};
      (by_columns ? part.column : part.row) = range.begin * unit;
      (by_columns ? part.extent.width : part.extent.rows) =
          std::min(range.end * unit, total) - range.begin * unit;
      part.left = rows_of(args.inputs[0]).from(part.row);
      part.out = rows_of(args.outputs[0]).from(part.row);
      part.run(args, epilogue_, half_, range.scratch);
    });
  }

  void compute_line(const LineJob& job) const override {
    GemmPart{job.input[job.line],       depth_, packed_.data<float>(), job.line * g_.x.output, 0,
             {g_.x.output, g_.filters}, job.out}
        .run(job.args, epilogue_, half_, job.scratch);
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    GemmPart{rows_of(args.inputs[0]), depth_, packed_.data<float>(), 0, 0, {pixel_count(runs), g_.filters},
             rows_of(args.outputs[0])}
        .run(args, epilogue_, half_, scratch_of(args));
  }

 private:
  Epilogue epilogue_;
  std::int64_t depth_ = 0;
  Extent extent_;
  Tensor packed_;
  HalfWeights half_;
};

/// Multiplies batches of matrices. The right operand is packed at run time.
class BatchedMatMul final : public Kernel {
 public:
  BatchedMatMul(const Node& node, const op::MatMul& op) : op_(op), epilogue_(node) {
    const Shape output = node.output_info().shape.to_shape();
    const Shape left = static_shape(node.input(0));
    extent_ = {output[output.size() - 2], output.back()};
    depth_ = left[left.size() - (op.transpose_a ? 2 : 1)];
    left_matrices_ = matrix_numbers(left, output);
    right_matrices_ = matrix_numbers(static_shape(node.input(1)), output);
    packed_size_ = depth_ * vector_shape().padded(extent_.width);
    traits_ = {"batched gemm", false,
               scratch_for(packed_size_ + (op.transpose_a ? depth_ * extent_.rows : 0)),
               2.0 * static_cast<double>(element_count(output)) * static_cast<double>(depth_)};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, cycles_for(traits_.flops));
    split_across_threads(
        *this, args, threads, std::ssize(left_matrices_) * extent_.rows, [&](WorkRange range) {
          for (std::int64_t row = range.begin, count = 0; row < range.end; row += count) {
            const auto matrix = static_cast<std::size_t>(row / extent_.rows);
            const std::int64_t first = row % extent_.rows;
            count = std::min(extent_.rows - first, range.end - row);
            const float* right =
                args.inputs[1].as<float>() + right_matrices_[matrix] * depth_ * extent_.width;
            pack_panels(right_matrix(right, depth_, extent_.width, op_.transpose_b), range.scratch);
            const float* whole = args.inputs[0].as<float>() + left_matrices_[matrix] * depth_ * extent_.rows;
            ConstRows left{whole + first * depth_, depth_};
            if (op_.transpose_a) {
              transpose({whole + first, extent_.rows}, {range.scratch + packed_size_, depth_},
                        {depth_, count});
              left.data = range.scratch + packed_size_;
            }
            GemmPart{left,
                     depth_,
                     range.scratch,
                     row,
                     0,
                     {count, extent_.width},
                     rows_of(args.outputs[0]).from(row)}
                .run(args, epilogue_);
          }
        });
  }

 private:
  /// For each output matrix, the index of the operand's matrix that is broadcast to it.
  static std::vector<std::int64_t> matrix_numbers(Shape operand, const Shape& output) {
    operand.insert(operand.begin(), output.size() - operand.size(), 1);
    std::vector<std::int64_t> numbers{0};
    for (std::size_t axis = 0; axis + 2 < output.size(); ++axis) {
      std::vector<std::int64_t> longer;
      for (const std::int64_t outer : numbers) {
        for (std::int64_t i = 0; i < output[axis]; ++i)
          longer.push_back(outer * operand[axis] + i % operand[axis]);
      }
      numbers = std::move(longer);
    }
    return numbers;
  }

  op::MatMul op_;
  Epilogue epilogue_;
  Extent extent_;
  std::int64_t depth_ = 0;
  std::int64_t packed_size_ = 0;
  std::vector<std::int64_t> left_matrices_;
  std::vector<std::int64_t> right_matrices_;
};

}  // namespace

Layer make_pointwise_convolution(const Node& node, WeightCache& weights, ComputePrecision precision) {
  return std::make_unique<Dense>(node, true, weights, precision);
}

Layer make_matmul(const Node& node, WeightCache& weights, ComputePrecision precision) {
  const auto* matmul = head_of(node).as<op::MatMul>();
  if (matmul == nullptr || !is_f32(node)) return nullptr;
  const std::size_t right_rank = static_shape(node.input(1)).size();
  if (static_shape(node.input(0)).size() < 2 || right_rank < 2) return nullptr;
  if (value_of(node.input(1)) && right_rank == 2 && !matmul->transpose_a)
    return std::make_unique<Dense>(node, matmul->transpose_b, weights, precision);
  return std::make_unique<BatchedMatMul>(node, *matmul);
}

}  // namespace ocellus::cpu
