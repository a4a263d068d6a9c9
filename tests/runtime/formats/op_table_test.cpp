// Keeps the table in docs/ops.md current. With OCELLUS_UPDATE_DOCS set, it rewrites the table.
#include <gtest/gtest.h>

#include <fstream>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/converters/builtin.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

std::string onnx_table() {
  constexpr std::string_view microsoft = "com.microsoft.";
  std::string table = "| Family | ONNX | com.microsoft |\n|---|---|---|\n";
  for (const onnx_format::Family& family : onnx_format::builtin_families()) {
    std::string standard;
    std::string extra;
    for (const onnx_format::Builtin& builtin : family.converters) {
      const bool is_extra = builtin.type.starts_with(microsoft);
      std::string& list = is_extra ? extra : standard;
      list += message("{}{}", list.empty() ? "" : ", ", builtin.type.substr(is_extra ? microsoft.size() : 0));
    }
    table += message("| {} | {} | {} |\n", family.title, standard, extra);
  }
  return table;
}

TEST(OpTable, ListsEveryConverter) {
  const char* root = std::getenv("OCELLUS_SOURCE_ROOT");
  ASSERT_NE(root, nullptr) << "OCELLUS_SOURCE_ROOT is not set";
  const auto path = std::filesystem::path(root) / "docs/ops.md";
  std::string page = read_file(path);
  const std::size_t begin = page.find("| Family |");
  ASSERT_NE(begin, std::string::npos);
  const std::size_t length = page.find("\n\n", begin) + 1 - begin;
  if (std::getenv("OCELLUS_UPDATE_DOCS") != nullptr) {
    std::ofstream(path) << page.replace(begin, length, onnx_table());
  } else {
    EXPECT_EQ(page.substr(begin, length), onnx_table()) << "run this test with OCELLUS_UPDATE_DOCS=1";
  }
}

}  // namespace
}  // namespace ocellus::test
