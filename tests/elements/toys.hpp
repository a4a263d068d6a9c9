// Tiny models whose results can be worked out by hand, written to files as a user's would be.
#pragma once

#include "ocellus/runtime/model.hpp"
#include "tests/elements/harness.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {

/// Each function writes a model and returns the path of its card. All except `loudness` take grey images.
class Toys {
 public:
  /// Outputs the mean pixel value times `gain`. A batch of -1 is a dynamic dimension.
  std::string brightness(std::int64_t batch = 1, float gain = 1);
  /// Outputs the sum of the mean pixel values so far. The state is either a model variable, or an input and
  /// output that the card pairs.
  std::string running_sum(bool with_variable = true);
  /// Outputs the mean pixel values of the last three frames.
  std::string clip();
  /// Detects a "spot": the box around the pixels above 128. Its confidence is the brightest pixel divided by
  /// 255. A side of -1 makes the batch, height and width dynamic.
  std::string spot(std::int64_t side = 64, const std::string& resize = "stretch");
  /// The same results, from a model whose work is mostly in convolutions, and so suits incremental inference.
  std::string convolved_spot(std::int64_t side = 256, const std::string& resize = "stretch");
  /// The mean pixel value of a 256x256 image, from such a model.
  std::string convolved_brightness();
  /// The square of that mean over 100. As in squeeze-and-excitation, the mean scales each pixel between
  /// layers.
  std::string squared_brightness();
  /// Outputs one keypoint, at the brightest pixel.
  std::string peak();
  /// An audio model at 1000 Hz with one label, "noise". Its confidence is the peak amplitude of a window of
  /// 10 new samples and 2 samples of context.
  std::string loudness();

  /// Writes any model and its card. `card` is the card's YAML without the `version` and `model` keys.
  std::string write(const Model& model, const std::string& card);
  const TemporaryFolder& folder() const { return folder_; }

 private:
  TemporaryFolder folder_;
  int written_ = 0;
};

/// The attributes' numeric values, rounded to the nearest sixteenth to hide rounding errors from resizing.
std::vector<float> values_of(const Description& description);
/// The first value of each frame.
std::vector<float> first_values(const std::vector<FrameResults>& frames);
/// Whether the two have the same objects and attributes, to the last bit, and no tensors.
bool same_results(const FrameResults& a, const FrameResults& b);
/// Fills a rectangle of a GRAY8 frame whose width is a multiple of 4.
void paint(GstBuffer* frame, int width, const PixelRect& rect, std::uint8_t value);
/// A field of an asynchronous element's `stats`.
double statistic(GstElement* element, const char* name);

}  // namespace ocellus::test
