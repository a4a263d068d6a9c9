#include "runtime/incremental/change_detector.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus::incremental {
namespace {

constexpr int colors = 3;

/// A pixel's tolerance is how far it may differ without counting as changed. It is a fraction of the pixel's
/// brightness, so that it is low in shadows. It stays between two fractions of the image's contrast, which
/// makes it low at night and in fog, and above a multiple of the noise.
constexpr float share_of_brightness = 0.18F;
constexpr float least_of_contrast = 0.1F;
constexpr float most_of_contrast = 0.35F;
constexpr float noise_multiple = 4.5F;
/// The limits of any tolerance, in levels from 0 to 255.
constexpr float min_tolerance = 1.5F;
constexpr float max_tolerance = 20;

/// Within this many blocks of a change, tolerances are multiplied by `faint_strictness`.
constexpr int faint_reach = 3;
constexpr float faint_strictness = 1.0F / 3;
/// The smallest patch of such faint changes that counts by itself.
constexpr int min_faint_blocks = 8;
/// The margin around a group of changed blocks: a fraction of its side, and the upper limit in blocks.
constexpr double margin_of_size = 0.2;
constexpr int max_margin = 3;

/// An object may reach as far into an ignored part as its change outside is wide, up to this many blocks.
constexpr int max_reach_into_ignored = 8;

/// The size of the coarse thumbnail: about one pixel for each block.
MapSize coarse_size(const PixelRect& target) {
  constexpr int multiple = cpu::difference_row_multiple;
  const int columns = (target.width / BlockMask::block + multiple / 2) / multiple * multiple;
  return {(target.height + BlockMask::block - 1) / BlockMask::block, std::max(columns, multiple)};
}

MapSize doubled(MapSize size) { return {2 * size.height, 2 * size.width}; }

/// The block under the middle of each of `count` equal parts of a range of input pixels.
std::vector<int> blocks_under(int first, int length, int count) {
  std::vector<int> blocks(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) blocks[i] = (first + (2 * i + 1) * length / (2 * count)) / BlockMask::block;
  return blocks;
}

/// Scales a rectangle from `from` to `to`, rounding outwards, and cuts it off at the edges.
PixelRect mapped_outwards(const PixelRect& rect, const PixelRect& from, const PixelRect& to) {
  const auto scale = [](int start, int length, int from_length, int to_length) {
    const std::int64_t first = std::clamp(start, 0, from_length);
    const std::int64_t end = std::clamp(start + length, 0, from_length);
    if (first >= end) return std::pair(0, 0);
    return std::pair(static_cast<int>(first * to_length / from_length),
                     static_cast<int>(cpu::divide_up(end * to_length, from_length)));
  };
  const auto [left, right] = scale(rect.x - from.x, rect.width, from.width, to.width);
  const auto [top, bottom] = scale(rect.y - from.y, rect.height, from.height, to.height);
  return {to.x + left, to.y + top, right - left, bottom - top};
}

/// The standard deviation of the green plane's values.
float contrast_of(std::span<const float> planes) {
  double sum = 0;
  double squares = 0;
  const auto green = planes.subspan(planes.size() / colors, planes.size() / colors);
  for (const double value : green) {
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(green.size());
  return static_cast<float>(std::sqrt(std::max(squares - sum * sum / count, 0.0) / count));
}

}  // namespace

ChangeDetector::Thumbnail::Thumbnail(MapSize plane_size, const PixelRect& target)
    : size(plane_size),
      rows(blocks_under(target.y, target.height, size.height)),
      columns(blocks_under(target.x, target.width, size.width)),
      current(static_cast<std::size_t>(colors * plane())),
      previous(current),
      computed(current) {}

void ChangeDetector::Thumbnail::shrink(const float* larger) {
  std::swap(current, previous);
  cpu::halve_image({larger, std::int64_t{2} * size.width}, {current.data(), size.width},
                   {std::int64_t{colors} * size.height, size.width});
}

void ChangeDetector::Thumbnail::update_noise(bool is_first) {
  constexpr std::int64_t samples = 127;
  // The median of |a - b|, for two normal values with a standard deviation of 1.
  constexpr float unit_median = 0.954F;
  std::array<float, samples> steps;
  for (int color = 0; color < colors; ++color) {
    const auto difference = [&](std::int64_t at) { return current[at] - previous[at]; };
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < samples; ++i) {
      // Comparing nearby pixels cancels a change of exposure, and the median ignores what moves.
      const std::int64_t pixel = i * (plane() - 2) / samples;
      const std::int64_t at = color * plane() + pixel;
      if (!is_ignored(pixel) && !is_ignored(pixel + 2))
        steps[count++] = std::abs(difference(at) - difference(at + 2));
    }
    if (count == 0) return;
    std::nth_element(steps.begin(), steps.begin() + count / 2, steps.begin() + count);
    const float measured = steps[count / 2] / unit_median;
    // The estimate rises slowly, so that a flash or a key frame does not hide the next frames' changes.
    float& level = noise[color];
    level = is_first ? measured : std::lerp(level, std::min(measured, 2 * level + 0.1F), 0.125F);
  }
}

void ChangeDetector::Thumbnail::ignore(const std::vector<PixelRect>* parts, const PixelRect& source) {
  ignored.assign(parts != nullptr ? static_cast<std::size_t>(plane()) : 0, 0);
  if (parts == nullptr) return;
  // Scaling, and chroma that two pixels share, spread a change a little beyond its own pixels.
  constexpr int spread = 1;
  for (const PixelRect& part : *parts) {
    const PixelRect rect =
        mapped_outwards({part.x - spread, part.y - spread, part.width + 2 * spread, part.height + 2 * spread},
                        source, {0, 0, size.width, size.height});
    for (int y = rect.y; y < rect.y + rect.height; ++y)
      std::fill_n(ignored.begin() + (y * size.width + rect.x), rect.width, 1);
  }
}

void ChangeDetector::Thumbnail::mark_changes(float contrast, float strictness, Changes& changes) const {
  cpu::Tolerance tolerance{.slope = strictness * share_of_brightness,
                           .highest = strictness * std::min(most_of_contrast * contrast, max_tolerance)};
  for (int color = 0; color < colors; ++color) {
    const float lowest = std::max(noise_multiple * noise[color], strictness * least_of_contrast * contrast);
    tolerance.lowest[color] = std::clamp(lowest, min_tolerance, max_tolerance);
  }
  thread_local std::vector<float> excess;
  excess.resize(static_cast<std::size_t>(plane()));
  cpu::find_excess(current.data(), computed.data(), tolerance, excess.data(), plane());
  std::int64_t pixel = 0;
  for (const int row : rows) {
    for (const int column : columns) {
      if (excess[pixel] > 0) (is_ignored(pixel) ? changes.ignored : changes.watched).mark(row, column);
      ++pixel;
    }
  }
}

ChangeDetector::ChangeDetector(const Placement& placement, MapSize input)
    : placement_(placement),
      input_(input),
      fine_(doubled(coarse_size(placement.target)), placement.target),
      coarse_(coarse_size(placement.target), placement.target) {}

BlockMask ChangeDetector::near_objects(const BlockMask& watched, const IgnoredPixels& ignored) const {
  BlockMask objects(input_);
  for (const PixelRect& rect : ignored.exceptions) {
    const PixelRect in_input = mapped_outwards(rect, placement_.source, placement_.target);
    if (in_input.width > 0 && in_input.height > 0) objects.mark(in_input);
  }
  BlockMask near = objects.widened(1);
  near |= watched.widened_by_size(1, max_reach_into_ignored);
  return near;
}

BlockMask ChangeDetector::compare(const ImageView& image, const IgnoredPixels& ignored) {
  if (ignored.parts != ignored_parts_) {
    ignored_parts_ = ignored.parts;
    for (Thumbnail* const thumbnail : {&fine_, &coarse_})
      thumbnail->ignore(ignored.parts.get(), placement_.source);
  }
  const auto [height, width] = doubled(fine_.size);
  thread_local std::vector<float> sampled;
  sampled.resize(static_cast<std::size_t>(colors) * height * width);
  image_to_tensor(image, {placement_.source, {0, 0, width, height}}, {width, height}, sampled.data());
  fine_.shrink(sampled.data());
  coarse_.shrink(fine_.current.data());

  Changes clear(input_);
  BlockMask& changed = clear.watched;
  if (frames_++ == 0) {
    changed.mark_all();
    return changed;
  }
  const float contrast = contrast_of(coarse_.current);
  for (Thumbnail* const thumbnail : {&fine_, &coarse_}) {
    thumbnail->update_noise(frames_ == 2);
    thumbnail->mark_changes(contrast, 1, clear);
  }
  // A faint change counts if it is large, as when something fades in, or if it is beside a clear change,
  // where it is probably more of the same object.
  Changes faint(input_);
  coarse_.mark_changes(contrast, faint_strictness, faint);
  changed |= faint.watched.large_patches(min_faint_blocks);
  if (ignored_parts_) {
    clear.ignored &= near_objects(changed, ignored);
    changed |= clear.ignored;
  }
  if (!changed.any()) return changed;
  fine_.mark_changes(contrast, faint_strictness, faint);
  faint.watched |= faint.ignored;
  faint.watched &= changed.widened(faint_reach);
  changed |= faint.watched;
  // A model uses more of the context around a large object than around a small one.
  return changed.widened_by_size(margin_of_size, max_margin);
}

void ChangeDetector::accept(const BlockMask& computed) {
  for (const PixelRect& rect : computed.rectangles()) {
    for (Thumbnail* const thumbnail : {&fine_, &coarse_}) {
      const auto first_at = [](const std::vector<int>& blocks, int pixel) {
        return std::ranges::lower_bound(blocks, cpu::divide_up(pixel, BlockMask::block)) - blocks.begin();
      };
      const std::int64_t top = first_at(thumbnail->rows, rect.y);
      const std::int64_t left = first_at(thumbnail->columns, rect.x);
      const cpu::Extent extent{first_at(thumbnail->rows, rect.y + rect.height) - top,
                               first_at(thumbnail->columns, rect.x + rect.width) - left};
      const std::int64_t pitch = thumbnail->size.width;
      for (int color = 0; color < colors && extent.rows > 0 && extent.width > 0; ++color) {
        const std::int64_t at = color * thumbnail->plane() + top * pitch + left;
        cpu::copy_rows({&thumbnail->current[at], pitch}, {&thumbnail->computed[at], pitch}, extent);
      }
    }
  }
}

}  // namespace ocellus::incremental
