// Finds the blocks in which a frame differs from the image that was last computed there. Comparing with that
// image, not with the previous frame, lets slow changes add up.
#pragma once

#include "runtime/devices/cpu/kernels/differences.hpp"
#include "runtime/incremental/block_mask.hpp"
#include "runtime/incremental/ignored_pixels.hpp"

namespace ocellus::incremental {

class ChangeDetector {
 public:
  ChangeDetector(const Placement& placement, MapSize input);

  /// Returns the blocks that have changed, with a margin. For the first frame, that is all of them.
  BlockMask compare(const ImageView& image, const IgnoredPixels& ignored = {});
  /// Records that these blocks of the frame that was last compared have been computed.
  void accept(const BlockMask& computed);

 private:
  /// The blocks with changes in pixels that are watched, and those with changes in pixels that are ignored.
  struct Changes {
    explicit Changes(MapSize input) : watched(input), ignored(input) {}

    BlockMask watched;
    BlockMask ignored;
  };

  /// The frame at one small size. The three vectors each hold a red, a green and a blue plane.
  struct Thumbnail {
    Thumbnail(MapSize plane_size, const PixelRect& target);

    std::int64_t plane() const { return std::int64_t{size.height} * size.width; }
    /// Makes a half-size copy of `larger` the current frame.
    void shrink(const float* larger);
    void update_noise(bool is_first);
    /// `strictness` multiplies the tolerances, except the one for noise.
    void mark_changes(float contrast, float strictness, Changes& changes) const;
    /// Marks the pixels that touch these parts of the image, of which the thumbnail shows `source`.
    void ignore(const std::vector<PixelRect>* parts, const PixelRect& source);
    bool is_ignored(std::int64_t pixel) const { return !ignored.empty() && ignored[pixel] != 0; }

    MapSize size;
    /// The mask row of each of the thumbnail's lines, and the mask column of each of its columns.
    std::vector<int> rows;
    std::vector<int> columns;
    std::vector<float> current;
    std::vector<float> previous;
    /// The pixels as they were when their block was last computed.
    std::vector<float> computed;
    /// The standard deviation of each channel's difference from frame to frame, where nothing moves.
    std::array<float, 3> noise{};
    /// A flag for each pixel of a plane. It is empty if none is ignored.
    std::vector<std::uint8_t> ignored;
  };

  /// The blocks around the exceptions, and around the watched changes, in which ignored changes count.
  BlockMask near_objects(const BlockMask& watched, const IgnoredPixels& ignored) const;

  Placement placement_;
  std::shared_ptr<const std::vector<PixelRect>> ignored_parts_;
  MapSize input_;
  /// The fine thumbnail sees small objects. The coarse one averages more noise away, so it sees faint ones.
  Thumbnail fine_;
  Thumbnail coarse_;
  std::int64_t frames_ = 0;
};

}  // namespace ocellus::incremental
