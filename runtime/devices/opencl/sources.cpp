#include "runtime/devices/opencl/sources.hpp"

#include <algorithm>
#include <array>

#include "runtime/core/check.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::opencl {
namespace {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

constexpr std::array source_files{
#include "runtime/devices/opencl/sources.inc"
};

std::string text_of_file(std::string_view name) {
  // So that a driver's messages give the file's own line numbers.
  return message("#line 1 \"{}\"\n{}", name, std::ranges::find(source_files, name, &SourceFile::name)->text);
}

const std::vector<std::string_view>& op_names() {
  static const auto names = [] {
    std::vector<std::string_view> all{"Select", "Convert", "Quantize", "Dequantize", "Requantize"};
    for (int kind = 0; kind <= static_cast<int>(op::UnaryKind::bitwise_not); ++kind)
      all.push_back(op::Unary{static_cast<op::UnaryKind>(kind)}.name());
    for (int kind = 0; kind <= static_cast<int>(op::BinaryKind::shift_right); ++kind)
      all.push_back(op::Binary{static_cast<op::BinaryKind>(kind)}.name());
    return all;
  }();
  return names;
}

}  // namespace

std::string program_source(std::string_view file) {
  std::string numbers;
  for (const std::string_view name : op_names())
    numbers += message("#define OP_{} {}\n", name, op_number(name));
  for (int type = 0; type <= static_cast<int>(ElementType::f64); ++type)
    numbers += message("#define TYPE_{} {}\n", static_cast<ElementType>(type), type);
  return numbers + text_of_file("arguments.h") + text_of_file("common.cl") + text_of_file(file);
}

int op_number(std::string_view name) {
  return static_cast<int>(std::ranges::find(op_names(), name) - op_names().begin());
}

bool is_epilogue_op(const Op& op) {
  constexpr auto cheap = std::to_array<std::string_view>({"Add", "Subtract", "Multiply", "Divide", "Minimum",
                                                          "Maximum", "PRelu", "Relu", "LeakyRelu", "Clamp",
                                                          "HardSigmoid", "HSwish", "Sigmoid", "Swish"});
  return std::ranges::count(cheap, op.name()) > 0;
}

}  // namespace ocellus::opencl
