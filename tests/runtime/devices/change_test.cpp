// Tests the change detector and the partial preprocessing of incremental inference, for every instruction
// set.

#include <algorithm>
#include <random>

#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/incremental/change_detector.hpp"
#include "tests/runtime/devices/every_target.hpp"

namespace ocellus::test {
namespace {

class Changes : public EveryTarget {
 protected:
  static constexpr int width = 640;
  static constexpr int height = 360;
  using Scene = std::function<double(int x, int y)>;

  static double wall(int x, int y) { return 120 + 50 * std::sin(x / 40.0) + 30 * std::cos(y / 25.0); }
  static bool in_walker(int x, int y) { return x >= 400 && x < 424 && y >= 200 && y < 260; }

  /// Shows the detector a frame at half its size, and treats the changes as computed.
  incremental::BlockMask show(const Scene& scene, double noise = 0) {
    std::normal_distribution<double> normal;
    for (int i = 0; i < width * height; ++i) {
      const double value = scene(i % width, i / width) + (noise > 0 ? noise * normal(random_) : 0);
      pixels_[i] = static_cast<std::uint8_t>(std::clamp(std::lround(value), 0L, 255L));
    }
    const auto changed = detector_.compare({PixelFormat::gray8, width, height, {{{pixels_.data(), width}}}});
    detector_.accept(changed);
    return changed;
  }

  /// The share of the image, without the padding.
  static double share(const incremental::BlockMask& mask) {
    double area = 0;
    for (const PixelRect& rect : mask.rectangles()) area += rect.width * rect.height;
    return area / (320 * 180);
  }
  static bool has_walker(const incremental::BlockMask& mask) {
    return mask.is_marked((70 + 115) / 8, 206 / 8);
  }

  std::mt19937 random_{1};
  std::vector<std::uint8_t> pixels_ = std::vector<std::uint8_t>(std::size_t{width} * height);
  incremental::ChangeDetector detector_{{{0, 0, width, height}, {0, 70, 320, 180}}, {320, 320}};
};

TEST_P(Changes, OnlyTheWalkerAndItsSurroundingsAreMarked) {
  EXPECT_GE(share(show(wall)), 1);
  EXPECT_FALSE(show(wall).any());
  const auto changed = show([](int x, int y) { return in_walker(x, y) ? 20 : wall(x, y); });
  EXPECT_TRUE(has_walker(changed));
  EXPECT_LT(share(changed), 0.04);
}

TEST_P(Changes, NoiseAtNightWakesNothingButADimWalkerDoes) {
  const Scene night = [](int x, int y) { return wall(x, y) / 6; };
  show(night, 4);
  double total = 0;
  for (int frame = 0; frame < 6; ++frame) total += share(show(night, 4));
  EXPECT_LT(total / 6, 0.01);
  EXPECT_TRUE(has_walker(show([&](int x, int y) { return night(x, y) + (in_walker(x, y) ? 6 : 0); }, 4)));
}

TEST_P(Changes, ALampDoesNotHideAWalkerInTheDark) {
  const Scene lit = [](int x, int y) { return x < 150 && y < 150 ? 250 : 20; };
  show(lit);
  show(lit);
  EXPECT_TRUE(has_walker(show([&](int x, int y) { return in_walker(x, y) ? 32 : lit(x, y); })));
}

TEST_P(Changes, SlowChangesAddUp) {
  show(wall);
  int first_noticed = 0;
  for (int step = 1; step <= 8 && first_noticed == 0; ++step) {
    if (has_walker(show([&](int x, int y) { return wall(x, y) + (in_walker(x, y) ? 3 * step : 0); })))
      first_noticed = step;
  }
  EXPECT_GT(first_noticed, 1);
}

TEST_P(Changes, AFaintChangeCountsOnlyIfItIsLarge) {
  const auto with_square = [](int side) {
    return [side](int x, int y) {
      return wall(x, y) + (x >= 400 && x < 400 + side && y >= 200 && y < 200 + side ? 8 : 0);
    };
  };
  show(wall);
  show(wall);
  EXPECT_FALSE(show(with_square(20)).any());
  EXPECT_TRUE(has_walker(show(with_square(80))));
}

TEST_P(Changes, AnExposureStepDoesNotHideTheNextWalker) {
  const Scene brighter = [](int x, int y) { return wall(x, y) * 1.25; };
  show(wall);
  show(wall);
  EXPECT_GT(share(show(brighter)), 0.7);
  EXPECT_TRUE(has_walker(show([&](int x, int y) { return brighter(x, y) - (in_walker(x, y) ? 25 : 0); })));
}

TEST_P(Changes, PartsOfATensorEqualThoseOfTheWhole) {
  std::ranges::generate(pixels_, [&] { return static_cast<std::uint8_t>(random_()); });
  const ImageView image{PixelFormat::nv12, 200, 120, {{{pixels_.data(), 200}, {&pixels_[24'000], 200}}}};
  const Placement placement{{3, 5, 190, 110}, {9, 14, 70, 41}};
  const std::vector<PixelRect> parts{{0, 0, 8, 64}, {8, 8, 16, 16}, {40, 16, 7, 3}, {72, 48, 24, 16}};
  for (const bool channels_last : {false, true}) {
    const ImageTensorFormat format{96, 64, ColorOrder::bgr, channels_last, {114, 114, 114}};
    std::vector<float> whole(std::size_t{3} * 96 * 64);
    std::vector<float> updated(whole.size(), -1);
    image_to_tensor(image, placement, format, whole.data());
    update_tensor(image, placement, format, parts, updated.data());
    for (int i = 0; i < std::ssize(whole); ++i) {
      const int pixel = channels_last ? i / 3 : i % (96 * 64);
      const bool is_inside =
          std::ranges::any_of(parts, [x = pixel % 96, y = pixel / 96](const PixelRect& part) {
            return x >= part.x && x < part.x + part.width && y >= part.y && y < part.y + part.height;
          });
      ASSERT_EQ(updated[i], is_inside ? whole[i] : -1) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Changes, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
