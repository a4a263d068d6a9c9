// Test data files and temporary folders.
#pragma once

#include <filesystem>
#include <string>

namespace ocellus::test {

/// The path of a file under OCELLUS_TEST_DATA, or an empty path when that is not set.
std::filesystem::path data_file(const std::string& relative);

/// Creates a folder, which the destructor removes with everything in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

}  // namespace ocellus::test

#define SKIP_WITHOUT_DATA() \
  if (ocellus::test::data_file("").empty()) GTEST_SKIP() << "OCELLUS_TEST_DATA is not set"
