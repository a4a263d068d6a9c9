// Finds the boxes of the connected components in a map of foreground probabilities.
#include <opencv2/imgproc.hpp>

#include "models/decoders/box_decoder.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Blobs final : public BoxDecoder {
 public:
  explicit Blobs(DecoderSetup& setup)
      : BoxDecoder(setup, {.labels = "[foreground]"}),
        map_(setup.output({-1, -1})),
        min_area_(setup.settings().fraction("min-area", 0.0005F)) {
    map_.expect_at_least(0, 1);
    check(classes().count() == 1, "the blobs decoder has one class, which is wrong {}", classes().reason());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array map = map_.read(sample);
    const std::span<const float> values = map.values();
    cv::Mat1b foreground(static_cast<int>(map.size(0)), static_cast<int>(map.size(1)));
    for (std::size_t i = 0; i < values.size(); ++i) foreground.data[i] = values[i] > 0.5F ? 1 : 0;
    cv::Mat1i components;
    cv::Mat1i statistics;
    cv::Mat centres;
    const int count =
        cv::connectedComponentsWithStats(foreground, components, statistics, centres, 8, CV_32S);

    std::vector<float> sums(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < values.size(); ++i)
      sums[static_cast<std::size_t>(components[0][i])] += values[i];
    const auto columns = static_cast<float>(foreground.cols);
    const auto rows = static_cast<float>(foreground.rows);
    std::vector<Candidate> found;
    for (int component = 1; component < count; ++component) {
      const int* stats = statistics[component];
      const auto area = static_cast<float>(stats[cv::CC_STAT_AREA]);
      const float confidence = sums[static_cast<std::size_t>(component)] / area;
      if (area < min_area_ * columns * rows || confidence <= threshold) continue;
      const Box cells = Box::of({stats[cv::CC_STAT_LEFT], stats[cv::CC_STAT_TOP], stats[cv::CC_STAT_WIDTH],
                                 stats[cv::CC_STAT_HEIGHT]});
      found.push_back(
          {in_pixels({cells.x0 / columns, cells.y0 / rows, cells.x1 / columns, cells.y1 / rows}, sample),
           confidence});
    }
    return found;
  }

  Output map_;
  /// The minimum area of a component, as a fraction of the map.
  float min_area_;
};

}  // namespace

DecoderPtr make_blob_decoder(DecoderSetup& setup) { return std::make_unique<Blobs>(setup); }

}  // namespace ocellus
