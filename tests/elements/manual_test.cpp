// The end of docs/elements.md is generated from the property tables. OCELLUS_UPDATE_DOCS=1 regenerates it.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "elements/base/element.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

constexpr std::string_view marker = "<!-- The rest is written by tests/elements/manual_test.cpp. -->\n";

std::string choices_of(const Property& property) {
  using enum Property::Kind;
  switch (property.kind) {
    case flag: return "true, false";
    case integer:
    case number:
      if (property.maximum >= std::numeric_limits<int>::max()) return message("{} and up", property.minimum);
      return message("{} to {}", property.minimum, property.maximum);
    case text: return "text";
    case path: return "path";
    case model: return "name or path";
    case choice: return join(property.choices);
    case list: return "list";
    case structured: return "YAML";
  }
  return {};
}

std::string row_of(const Property& property) {
  const std::string initial = value_text(property.initial);
  return message("| `{}`{} | {} | {} | {} |\n", property.name, property.live ? " *" : "",
                 choices_of(property), property.required ? "required" : initial, property.help);
}

std::string reference() {
  std::string text;
  for (const ElementClass* const element : element_classes()) {
    text += message("\n### ocellus{}\n\n{}.\n\n", element->info.name, element->info.description);
    text += element->properties.empty() ? "It has no properties.\n"
                                        : "| Property | Values | Default | Meaning |\n|---|---|---|---|\n";
    for (const Property& property : element->properties) text += row_of(property);
  }
  return text;
}

TEST(Manual, ListsEveryElementAndProperty) {
  const char* const root = std::getenv("OCELLUS_SOURCE_ROOT");
  ASSERT_NE(root, nullptr);
  const std::filesystem::path page = std::filesystem::path(root) / "docs" / "elements.md";
  const std::string written = read_file(page);
  ASSERT_NE(written.find(marker), std::string::npos);
  const std::string current = written.substr(0, written.find(marker) + marker.size()) + reference();
  if (std::getenv("OCELLUS_UPDATE_DOCS") != nullptr) std::ofstream(page) << current;
  EXPECT_EQ(read_file(page), current) << "run this test with OCELLUS_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace ocellus::test
