#include <cmath>
#include <cstring>
#include <numeric>

#include "ocellus/runtime/layout.hpp"
#include "runtime/core/image.hpp"
#include "runtime/core/stable_hash.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

TEST(StableHash, GivesTheTestVectorOfFnv1a) {
  StableHash hash;
  hash.add("foo", 3);
  hash.add("bar", 3);
  EXPECT_EQ(hash.value(), 0x85944171f73967e8);
}

TEST(ElementType, HalfFloatsHaveTheirIeeeBits) {
  const Tensor half =
      floats({8}, {1, -2, 65504, 65520, 0x1p-24F, 0x1p-25F, 1 + 0x1p-11F, 1 + 0x3p-11F}).as(ElementType::f16);
  std::vector<std::uint16_t> bits(half.size());
  std::memcpy(bits.data(), half.bytes(), half.byte_size());
  EXPECT_EQ(bits,
            (std::vector<std::uint16_t>{0x3c00, 0xc000, 0x7bff, 0x7c00, 0x0001, 0x0000, 0x3c00, 0x3c02}));
  EXPECT_EQ(half.to_vector<float>(),
            (std::vector<float>{1, -2, 65504, INFINITY, 0x1p-24F, 0, 1, 1 + 0x1p-9F}));
  EXPECT_EQ(floats({}, {3.14159F}).as(ElementType::bf16).item<float>(), 3.140625F);
}

TEST(ElementType, FloatsTruncateAndSaturate) {
  EXPECT_EQ(floats({4}, {-1.9F, 300, -300, NAN}).as(ElementType::i8).to_vector<int>(),
            (std::vector{-1, 127, -128, 0}));
}

TEST(ElementType, EveryByteBecomesItsFloat) {
  std::vector<std::uint8_t> bytes(255);
  std::vector<float> expected(255);
  std::iota(bytes.begin(), bytes.end(), 1);
  std::iota(expected.begin(), expected.end(), 1.0F);
  EXPECT_EQ(Tensor::of({255}, bytes).to_vector<float>(), expected);
}

TEST(Shape, BroadcastsAndPrints) {
  EXPECT_EQ(to_string(broadcast({-1, 1, 3}, {4, -1})), "{?,4,3}");
  EXPECT_TRUE(fails_with([] { broadcast({2, 3}, {4}); }, {"{2,3}", "{4}"}));
  EXPECT_TRUE(fails_with([] { element_count({1LL << 40, 1LL << 40}); }, {"overflows"}));
}

TEST(Layout, FindsAxesAroundAnEllipsis) {
  EXPECT_EQ(Layout("N...C").letters(4), "N??C");
  EXPECT_EQ(Layout("[n,c,h,w]"), Layout("NCHW"));
  EXPECT_TRUE(fails_with([] { Layout("NCHW").axis('C', 3); }, {"NCHW", "rank 3"}));
  EXPECT_TRUE(fails_with([] { Layout("NCC"); }, {"twice"}));
}

TEST(Tensor, HandlesShareTheirShape) {
  const Tensor tensor("f32", {2});
  Tensor alias;
  alias = tensor;
  tensor.copy_from(Tensor::of<int>({3}, {1, 2, 3}));
  EXPECT_EQ(alias, floats({3}, {1, 2, 3}));
}

TEST(Tensor, RejectsSizesThatItCannotHold) {
  EXPECT_TRUE(fails_with([] { Tensor(ElementType::f32, {1 << 20, 1 << 11}); }, {"4 GiB"}));
  float value = 0;
  EXPECT_TRUE(fails_with([&] { Tensor(ElementType::f32, {1}, &value).set_shape({2}); }, {"cannot grow"}));
}

TEST(Placement, LetterboxesAndCrops) {
  const PixelRect frame{0, 0, 1920, 1080};
  const Placement boxed = place(frame, 640, 640, Fit::letterbox, Align::center);
  EXPECT_EQ(boxed.target, (PixelRect{0, 140, 640, 360}));
  EXPECT_FLOAT_EQ(boxed.source_y(500), 1080);
  EXPECT_EQ(place(frame, 640, 640, Fit::crop, Align::center).source, (PixelRect{420, 0, 1080, 1080}));
}

}  // namespace
}  // namespace ocellus::test
