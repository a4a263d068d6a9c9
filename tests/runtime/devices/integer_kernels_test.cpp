// Compares the integer inner loops with plain arithmetic, for every instruction set that the processor has.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "tests/runtime/devices/every_target.hpp"

namespace ocellus::test {
namespace {

using cpu::Packing;
using cpu::SumStore;

class IntegerKernels : public EveryTarget {
 protected:
  /// Half of the values are at the ends of the range, which exposes saturation and sign errors.
  template <class T>
  std::vector<T> levels(std::int64_t count, int low, int high) {
    std::vector<T> values(static_cast<std::size_t>(count));
    for (T& value : values) {
      const int any = low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
      value = static_cast<T>(std::array{low, high, any, any}[random_() % 4]);
    }
    return values;
  }

  void check_product(Packing packing, std::int64_t rows, std::int64_t columns, std::int64_t length) {
    constexpr std::int64_t runs = 2;
    const std::int64_t depth = runs * length;
    const int limit = packing == Packing::pairs ? 255 : 127;
    const auto inputs = levels<std::uint8_t>(rows * depth, 0, 255);
    const auto weights = levels<std::int16_t>(columns * depth, -limit - 1, limit);
    const cpu::LevelMatrix matrix{weights.data(), columns, runs, length};
    std::vector<std::byte> packed(cpu::packed_bytes(packing, matrix));
    cpu::pack_levels(packing, matrix, packed.data());
    const std::int64_t size = cpu::level_bytes(packing);
    std::vector<std::byte> loaded(rows * depth * size + cpu::level_padding_bytes, std::byte{0x55});
    cpu::load_levels(packing, {inputs.data(), depth}, {loaded.data(), depth * size}, {rows, depth});
    const std::array<std::int64_t, runs> starts{0, length * size};
    const cpu::LevelRows left{loaded.data(), depth * size, rows, cpu::words_for(packing, length), starts};

    const auto offsets = levels<std::int32_t>(columns + cpu::max_lanes, -1000, 1000);
    const std::vector scales(offsets.size(), 0x1p-9F);
    const auto biases = levels<float>(std::ssize(offsets), 0, 255);
    const std::int64_t pitch = columns + 1;
    std::vector<std::int32_t> sums(rows * pitch, 7);
    std::vector<float> floats(sums.size(), 7);
    std::vector<std::uint8_t> bytes(sums.size(), 7);
    for (const auto& [type, out] : {std::pair<SumStore::Type, void*>{SumStore::Type::sums, sums.data()},
                                    {SumStore::Type::floats, floats.data()},
                                    {SumStore::Type::bytes, bytes.data()}}) {
      cpu::integer_gemm(
          packing, left, packed.data(), columns,
          {type, static_cast<std::byte*>(out), pitch, offsets.data(), scales.data(), biases.data()});
    }
    const int subtracted = packing == Packing::quads ? cpu::dot_products().quad_offset : 0;
    for (std::int64_t i = 0; i < rows * pitch; ++i) {
      const std::int64_t column = i % pitch;
      std::int32_t sum = column < columns ? offsets[column] : 7;
      for (std::int64_t k = 0; k < depth && column < columns; ++k)
        sum += (inputs[i / pitch * depth + k] - subtracted) * weights[column * depth + k];
      const float value = column < columns ? static_cast<float>(sum) * scales[column] + biases[column] : 7;
      ASSERT_EQ(sums[i], sum) << rows << "x" << columns << "x" << depth << " at " << i;
      ASSERT_EQ(floats[i], value);
      ASSERT_EQ(bytes[i], std::clamp(std::rint(value), 0.0F, 255.0F));
    }
  }

 private:
  std::mt19937 random_{3};
};

TEST_P(IntegerKernels, ProductsAreExactForEveryRemainder) {
  for (const Packing packing : {Packing::pairs, Packing::quads}) {
    // SSE4 has no instruction for quads, and computes them with portable code.
    const bool is_portable = GetParam() == HWY_SSE4;
    if (packing == Packing::quads && !is_portable && !cpu::dot_products().quads) continue;
    for (std::int64_t rows = 1; rows <= 15; ++rows) {
      for (const std::int64_t columns : {5 * rows, 16 * rows})
        check_product(packing, rows, columns, 2 * rows + 1);
    }
    check_product(packing, 7, 3, 1);
    check_product(packing, 7, 24, 96);
  }
}

TEST_P(IntegerKernels, BytesToAndFromFloats) {
  constexpr std::int64_t rows = 7;
  for (const std::int64_t width : {1, 3, 8, 13, 16, 29, 50}) {
    const std::int64_t pitch = width + 2;
    std::vector<float> table;
    for (const float value : {0.5F, 0.0F, -101.0F, 154.0F, 101.0F}) table.insert(table.end(), width, value);
    table.resize(table.size() + cpu::max_lanes);
    const auto in = levels<float>(rows * pitch, -300, 400);
    std::vector<std::uint8_t> bytes(in.size(), 7);
    cpu::quantize_rows({table.data(), width}, {in.data(), pitch}, {bytes.data(), pitch}, {rows, width});
    const auto grid = levels<float>(2 * width + cpu::max_lanes, 1, 200);
    std::vector<float> out(in.size(), 7);
    std::vector<float> added = in;
    cpu::dequantize_rows({grid.data(), width}, {bytes.data(), pitch}, {out.data(), pitch}, {rows, width});
    cpu::add_dequantized_rows({grid.data(), width}, {bytes.data(), pitch}, {added.data(), pitch},
                              {rows, width});
    for (std::int64_t i = 0; i < rows * pitch; ++i) {
      const bool inside = i % pitch < width;
      // As in ONNX's QuantizeLinear, halves are rounded before the odd zero point is added.
      ASSERT_EQ(bytes[i], inside ? std::clamp(std::rint(in[i] / 2) + 101, 0.0F, 255.0F) : 7) << width;
      const float value =
          inside ? (static_cast<float>(bytes[i]) - grid[width + i % pitch]) * grid[i % pitch] : 0;
      ASSERT_EQ(out[i], inside ? value : 7);
      ASSERT_EQ(added[i], in[i] + value);
    }
  }
}

TEST_P(IntegerKernels, SwishMissesALevelOnlyAtItsVeryEdge) {
  constexpr std::int64_t width = 37;
  constexpr float scale = 200;
  std::vector<float> table;
  for (const float value : {scale, 0.0F, -50.0F, 205.0F, 50.0F}) table.insert(table.end(), width, value);
  table.resize(table.size() + cpu::max_lanes);
  std::vector<float> in{-1e30F, -200, 200, 1e30F};
  while (std::ssize(in) < 501 * width) in.push_back(static_cast<float>(in.size()) / 1000 - 16);
  std::vector<std::uint8_t> bytes(in.size());
  cpu::quantize_swish_rows({table.data(), width}, {in.data(), width}, {bytes.data(), width}, {501, width});
  for (std::size_t i = 0; i < in.size(); ++i) {
    const double exact = in[i] / (1 + std::exp(-double{in[i]})) * scale + 50;
    ASSERT_NEAR(bytes[i], std::clamp(exact, 0.0, 255.0), 0.5 + 2e-5 * scale) << in[i];
  }
}

TEST_P(IntegerKernels, TablesCopiesAndMaxima) {
  constexpr std::int64_t rows = 30;
  const auto table = levels<std::uint8_t>(256, 0, 255);
  for (const std::int64_t width : {1, 5, 8, 17, 32, 45, 131}) {
    const std::int64_t pitch = width + 2;
    std::vector<std::uint8_t> in(rows * pitch);
    std::iota(in.begin(), in.end(), 0);
    const auto other = levels<std::uint8_t>(rows * pitch, 0, 255);
    std::vector<std::uint8_t> found(in.size(), 7);
    std::vector<std::uint8_t> copied = found;
    std::vector<std::uint8_t> largest = found;
    cpu::look_up_rows(table.data(), {in.data(), pitch}, {found.data(), pitch}, {rows, width});
    cpu::copy_rows(cpu::ConstByteRows{in.data(), pitch}, {copied.data(), pitch}, {rows, width});
    cpu::maximum_of(std::array<const std::uint8_t*, 2>{in.data(), other.data()}, pitch,
                    {largest.data(), pitch}, {rows, width});
    for (std::int64_t i = 0; i < rows * pitch; ++i) {
      const bool inside = i % pitch < width;
      ASSERT_EQ(found[i], inside ? table[in[i]] : 7) << width;
      ASSERT_EQ(copied[i], inside ? in[i] : 7);
      ASSERT_EQ(largest[i], inside ? std::max(in[i], other[i]) : 7);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, IntegerKernels, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
