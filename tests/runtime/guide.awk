# Makes one test of the C++ examples in a Markdown page, in their order. They run in an empty folder.
/^```cpp/ { inside = 1; body = body sprintf("#line %d \"%s\"\n", NR + 1, FILENAME); next }
/^```/ { inside = 0 }
inside && /^#include/ { includes = includes $0 "\n"; $0 = "" }
inside { body = body $0 "\n" }
END {
  print includes "#undef NDEBUG\n#include <cassert>\n#include <gtest/gtest.h>\n#include \"tests/support/files.hpp\""
  print "static void run_examples() {\n" body "}"
  print "TEST(Guide, ExamplesRun) {"
  print "  const auto before = std::filesystem::current_path();"
  print "  const ocellus::test::TemporaryFolder folder;"
  print "  std::filesystem::current_path(folder.path());"
  print "  EXPECT_NO_THROW(run_examples());"
  print "  std::filesystem::current_path(before);\n}"
}
