#include "runtime/formats/npy.hpp"

#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

TEST(Npy, WritesTheDocumentedFormat) {
  const TemporaryFolder folder;
  write_npy(folder / "a.npy", Tensor::of<std::int16_t>({2}, {1, -2}));
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(read_file(folder / "a.npy"),
            npy(header + std::string(117 - header.size(), ' ') + '\n', "\1\0\xfe\xff"s));
}

TEST(Npy, ReadsBackEveryTypeAndRank) {
  const TemporaryFolder folder;
  for (const char* type :
       {"boolean", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"}) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2, 1, 3}}) {
      const Tensor tensor = random_tensor(shape, 1, 0, 100).as(parse_element_type(type));
      write_npy(folder / "a.npy", tensor);
      EXPECT_EQ(read_npy(folder / "a.npy"), tensor) << type;
    }
  }
}

TEST(Npy, ReadsBigEndianFortranOrder) {
  const TemporaryFolder folder;
  const std::string file =
      npy("{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3)}", "\0\1\0\4\0\2\0\5\0\3\1\0"s);
  EXPECT_EQ(read_npy(folder.write("a.npy", file)), Tensor::of<std::uint16_t>({2, 3}, {1, 2, 3, 4, 5, 256}));
}

TEST(Npy, ErrorsNameTheBrokenFile) {
  const TemporaryFolder folder;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"PK", "not an .npy file"},
      {npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "1234"), "truncated"},
      {npy("{'descr': '<U3', 'fortran_order': False, 'shape': ()}", ""), "found type '<U3'"},
      {npy("{'descr': '<f4', 'fortran_order': False}", ""), "no 'shape'"},
      {npy("{'descr': '<f4', 'fortran_order': False, 'shape': (two,)}", ""), "found (two,)"},
      {npy("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", ""), "negative"},
      {npy("{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999,)}", ""), "over the limit"},
  };
  for (const auto& [contents, expected_error] : cases) {
    EXPECT_TRUE(fails_with([&] { read_npy(folder.write("a.npy", contents)); }, {"a.npy", expected_error}));
  }
  EXPECT_TRUE(fails_with([&] { write_npy(folder / "absent/a.npy", Tensor::scalar(1)); },
                         {"absent/a.npy", "No such"}));
}

}  // namespace
}  // namespace ocellus::test
