#include "runtime/devices/cpu/image_to_tensor.hpp"

#include <cmath>
#include <random>

#include "runtime/ops/image.hpp"
#include "tests/runtime/devices/every_target.hpp"
#include "tests/runtime/devices/gpu.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Colour = std::array<std::uint8_t, 3>;

/// An image laid out as its pixel format defines. Each plane is an allocation that ends with its last pixel,
/// so that a sanitizer sees any read beyond it.
struct TestImage {
  /// `colour(x, y)` gives Y, U and V, or R, G and B.
  TestImage(PixelFormat format, int width, int height, int padding,
            const std::function<Colour(int, int)>& colour)
      : view{format, width, height} {
    const std::map<PixelFormat, std::string> packed{{PixelFormat::gray8, "0"},   {PixelFormat::rgb, "012"},
                                                    {PixelFormat::bgr, "210"},   {PixelFormat::rgbx, "012x"},
                                                    {PixelFormat::bgrx, "210x"}, {PixelFormat::xrgb, "x012"},
                                                    {PixelFormat::xbgr, "x210"}};
    const auto add_plane = [&](const std::string& order, int across, int down) {
      Bytes& bytes = planes.emplace_back();
      const std::ptrdiff_t stride = (width + across - 1) / across * std::ssize(order) + padding;
      for (int y = 0; y < height; y += down) {
        bytes.resize(static_cast<std::size_t>(y / down * stride), 77);
        for (int x = 0; x < width; x += across) {
          // N is the next pixel's luma.
          for (const char part : order)
            bytes.push_back(part == 'x' ? 9 : part == 'N' ? colour(x + 1, y)[0] : colour(x, y)[part - '0']);
        }
      }
      bytes.shrink_to_fit();
      view.planes[planes.size() - 1] = {bytes.data(), stride};
    };
    if (packed.contains(format)) {
      add_plane(packed.at(format), 1, 1);
    } else if (format == PixelFormat::yuy2) {
      add_plane("01N2", 2, 1);
    } else {
      add_plane("0", 1, 1);
      add_plane(format == PixelFormat::nv12 ? "12" : "1", 2, 2);
      if (format == PixelFormat::i420) add_plane("2", 2, 2);
    }
  }

  ImageView view;
  std::vector<Bytes> planes;
};

/// Noise whose second and third channels are the same in each 2x2 block, so every YUV format can hold it.
Colour noise(int x, int y) {
  const auto hash = [](int a, int b, int c) {
    return static_cast<std::uint8_t>((a * 7919 + b * 104729 + c * 31) * 2654435761U >> 13U);
  };
  return {hash(x, y, 0), hash(x / 2, y / 2, 1), hash(x / 2, y / 2, 2)};
}

template <class Function>
Tensor tensor_from(Function function, const ImageView& image, const Placement& placement,
                   const ImageTensorFormat& format) {
  Tensor tensor = random_tensor({format.channels(), format.height, format.width}, 1);
  function(image, placement, format, tensor.data<float>());
  return tensor;
}

class ImageKernel : public EveryTarget {};

TEST_P(ImageKernel, MatchesTheReference) {
  std::mt19937 random(3);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  for (int round = 0; round < 300; ++round) {
    TestImage image(static_cast<PixelFormat>(round % 10), 1 + below(round % 3 == 0 ? 9 : 150), 1 + below(30),
                    below(7), noise);
    image.view.matrix = static_cast<ColorMatrix>(below(3));
    image.view.range = static_cast<ColorRange>(below(2));
    const ImageTensorFormat format{1 + below(70), 1 + below(20), static_cast<ColorOrder>(below(3)),
                                   below(2) == 0, {114, 0, 9},   {1, 2, 3},
                                   {50, 60, 70}};
    PixelRect region{below(image.view.width / 2 + 1), below(image.view.height / 2 + 1)};
    region.width = image.view.width - region.x;
    region.height = 1 + below(image.view.height - region.y);
    const Placement placement =
        place(region, format.width, format.height, static_cast<Fit>(below(3)), static_cast<Align>(below(2)));
    const Tensor expected = tensor_from(reference_image_to_tensor, image.view, placement, format);
    ASSERT_TRUE(close_to(tensor_from(image_to_tensor, image.view, placement, format), expected))
        << "round " << round;
    if (!is_first_target() || !has_gpu()) continue;
    ASSERT_TRUE(close_to(tensor_from(gpu_image_to_tensor, image.view, placement, format), expected))
        << "round " << round;
  }
}

TEST_P(ImageKernel, FiltersMatchTheReference) {
  std::mt19937 random(4);
  int values = 0;
  int rounded_otherwise = 0;
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  for (int round = 0; round < 120; ++round) {
    const TestImage image(static_cast<PixelFormat>(round % 10), 1 + below(round % 3 == 0 ? 9 : 70),
                          1 + below(round % 3 == 0 ? 200 : 40), below(7), noise);
    ImageTensorFormat format{1 + below(30),
                             1 + below(round % 6 == 0 ? 3 : 40),
                             static_cast<ColorOrder>(below(3)),
                             below(2) == 0,
                             {114, 0, 9},
                             {1, 2, 3},
                             {50, 60, 70}};
    format.resampling = {static_cast<Interpolation>(below(4)), below(3) > 0};
    PixelRect region{below(image.view.width / 2 + 1), below(image.view.height / 2 + 1)};
    region.width = image.view.width - region.x;
    region.height = image.view.height - region.y;
    const Placement placement =
        place(region, format.width, format.height, static_cast<Fit>(below(3)), Align::center);
    if (below(3) == 0)
      format.resampling.uncropped = {region, {-below(5), -below(5), format.width + 5, format.height + 7}};
    const Tensor reference = tensor_from(reference_image_to_tensor, image.view, placement, format);
    const Tensor expected = tensor_from(image_to_tensor, image.view, placement, format);
    // A value that is nearly halfway between two levels may round either way, at each of three roundings.
    for (std::size_t i = 0; i < reference.size(); ++i, ++values) {
      const float levels = 50 * std::abs(expected.values<float>()[i] - reference.values<float>()[i]);
      ASSERT_LT(levels, format.resampling.antialias ? 2.1 : 0.005) << "round " << round;
      rounded_otherwise += levels > 0.005 ? 1 : 0;
    }

    const int x = below(format.width);
    const int y = below(format.height);
    const std::array<PixelRect, 3> parts{
        {{x, y, format.width - x, format.height - y}, {0, 0, format.width, y}, {0, y, x, format.height - y}}};
    const Tensor pieced = random_tensor(expected.shape(), 2);
    update_tensor(image.view, placement, format, parts, pieced.data<float>());
    ASSERT_TRUE(close_to(pieced, expected)) << "round " << round;
    if (!is_first_target() || !has_gpu()) continue;
    ASSERT_TRUE(close_to(tensor_from(gpu_image_to_tensor, image.view, placement, format), expected))
        << "round " << round;
  }
  EXPECT_LT(rounded_otherwise, values / 200);
}

TEST_P(ImageKernel, AntialiasingWidensTheFilterAndLeavesOutWhatLiesBeyondTheEdge) {
  const TestImage image(PixelFormat::gray8, 4, 1, 0,
                        [](int x, int) { return Colour{static_cast<std::uint8_t>(x == 2 ? 70 : 0)}; });
  const ImageTensorFormat format{
      .width = 2, .height = 1, .color = ColorOrder::gray, .resampling = {.antialias = true}};
  // The weights are 1, 3, 3 and 1, and one of the 1s is outside.
  EXPECT_TRUE(close_to(tensor_from(image_to_tensor, image.view, {{0, 0, 4, 1}, {0, 0, 2, 1}}, format),
                       floats({1, 1, 2}, {10, 30})));
}

TEST_P(ImageKernel, FormatsAndStridesDoNotChangeTheTensor) {
  using enum PixelFormat;
  const ImageTensorFormat format{.width = 24, .height = 24};
  const Placement placement = place({0, 0, 37, 21}, 24, 24, Fit::letterbox, Align::center);
  const auto tensor = [&](PixelFormat pixels, int padding) {
    return tensor_from(image_to_tensor, TestImage(pixels, 37, 21, padding, noise).view, placement, format);
  };
  for (const PixelFormat pixels : {i420, nv12, yuy2}) EXPECT_EQ(tensor(pixels, 5), tensor(i420, 0));
  for (const PixelFormat pixels : {rgb, bgr, rgbx, bgrx, xrgb, xbgr})
    EXPECT_EQ(tensor(pixels, 3), tensor(rgb, 0));
}

TEST_P(ImageKernel, ColourBarsHaveTheirKnownValues) {
  struct Bars {
    ColorMatrix matrix;
    ColorRange range;
    /// Red, green and blue at full strength, from the standards' equations.
    std::array<Colour, 3> yuv;
  };
  for (const Bars& bars :
       {Bars{ColorMatrix::bt601, ColorRange::limited, {{{81, 90, 240}, {145, 54, 34}, {41, 240, 110}}}},
        Bars{ColorMatrix::bt709, ColorRange::limited, {{{63, 102, 240}, {173, 42, 26}, {32, 240, 118}}}},
        Bars{ColorMatrix::bt601, ColorRange::full, {{{76, 85, 255}, {150, 44, 21}, {29, 255, 107}}}},
        Bars{ColorMatrix::bt709, ColorRange::full, {{{54, 99, 255}, {182, 30, 12}, {18, 255, 116}}}}}) {
    TestImage image(PixelFormat::nv12, 6, 2, 0, [&](int x, int) { return bars.yuv[x / 2]; });
    image.view.matrix = bars.matrix;
    image.view.range = bars.range;
    const Tensor tensor = tensor_from(image_to_tensor, image.view, {{0, 0, 6, 2}, {0, 0, 3, 1}},
                                      {.width = 3, .height = 1, .scale = {255, 255, 255}});
    EXPECT_TRUE(close_to(tensor, floats({3, 1, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}), 0.005));
  }
}

TEST_P(ImageKernel, ResizesOnHalfPixelCentresAndPads) {
  const TestImage image(PixelFormat::gray8, 2, 1, 0,
                        [](int x, int) { return Colour{static_cast<std::uint8_t>(100 * x)}; });
  const ImageTensorFormat format{.width = 5, .height = 1, .color = ColorOrder::gray, .pad = {114}};
  EXPECT_TRUE(close_to(tensor_from(image_to_tensor, image.view, {{0, 0, 2, 1}, {0, 0, 4, 1}}, format),
                       floats({1, 1, 5}, {0, 25, 75, 100, 114})));
  EXPECT_TRUE(
      fails_with([&] { tensor_from(image_to_tensor, image.view, {{1, 0, 2, 1}, {0, 0, 4, 1}}, format); },
                 {"2x1 at 1,0", "image"}));
}

INSTANTIATE_TEST_SUITE_P(Targets, ImageKernel, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
