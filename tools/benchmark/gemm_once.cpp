// Multiplies two matrices once, between two calls of trace_marker(), for arm_cycles.py to trace.
//
// usage: gemm-once f32|f16|int8 ROWS DEPTH COLUMNS

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/devices/cpu/half/half_gemm.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/gemm.hpp"

extern "C" [[gnu::noinline]] void trace_marker() { asm volatile("" ::: "memory"); }

namespace {

using namespace ocellus::cpu;

/// The values do not matter, because no kernel branches on them.
template <class T>
std::vector<T> zeros(std::int64_t count) {
  constexpr std::int64_t padding = 64;
  return std::vector<T>(static_cast<std::size_t>(count + padding));
}

/// The first call chooses the instruction set, so only the second is traced.
template <class Work>
void trace(const Work& work) {
  work();
  trace_marker();
  work();
  trace_marker();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string_view type = argv[1];
  const std::int64_t rows = std::stoll(argv[2]);
  const std::int64_t depth = std::stoll(argv[3]);
  const std::int64_t columns = std::stoll(argv[4]);
  const auto left = zeros<float>(rows * depth);
  const auto weights = zeros<float>((depth + 2) * vector_shape().padded(columns));
  const auto terms = zeros<float>(columns);
  auto out = zeros<float>(rows * columns);
  auto scratch = zeros<Half>(rows * depth);
  const GemmRows operand{{left.data(), depth}, rows, depth};
  const Store store{.out = {out.data(), columns}, .bias = terms.data(), .rectifier = Rectifier::relu};

  if (type == "f32") {
    trace([&] { gemm(operand, weights.data(), columns, store); });
  } else if (type == "f16" && has_half_arithmetic()) {
    trace([&] {
      to_halves(operand.rows, {scratch.data(), depth}, {rows, depth});
      half_gemm(operand, {scratch.data(), depth}, reinterpret_cast<const Half*>(weights.data()), columns,
                store);
    });
  } else if (type == "int8") {
    const auto bytes = zeros<std::uint8_t>(rows * depth);
    auto* const levels = reinterpret_cast<std::byte*>(scratch.data());
    const SumStore as_bytes{.type = SumStore::Type::bytes,
                            .out = reinterpret_cast<std::byte*>(out.data()),
                            .pitch = columns,
                            .scales = terms.data(),
                            .biases = terms.data()};
    trace([&] {
      load_levels(Packing::quads, {bytes.data(), depth}, {levels, depth}, {rows, depth});
      integer_gemm(Packing::quads, {levels, depth, rows, words_for(Packing::quads, depth)},
                   reinterpret_cast<const std::byte*>(weights.data()), columns, as_bytes);
    });
  } else {
    return 1;
  }
}
