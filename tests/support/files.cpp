#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "runtime/core/check.hpp"

namespace ocellus::test {

std::filesystem::path data_file(const std::string& relative) {
  const char* folder = std::getenv("OCELLUS_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return {};
  return std::filesystem::absolute(folder) / relative;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "ocellus-test-XXXXXX";
  check(mkdtemp(name.data()) != nullptr, "cannot make the folder {}", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name, std::string_view contents) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  check(file.is_open(), "cannot open {}", path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

}  // namespace ocellus::test
