// Tiny models whose results can be worked out by hand, written to files as a user's would be.
#pragma once

#include "ocellus/runtime/model.hpp"
#include "tests/elements/harness.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {

/// Each function gives the path of a card. All but `loudness` take grey pictures, stretched.
class Toys {
 public:
  /// Its one value is the mean pixel times `gain`. A batch of -1 is free.
  std::string brightness(std::int64_t batch = 1, float gain = 1);
  /// Its one value is the sum of the mean pixels so far. The state is a variable, or a pair in the card.
  std::string running_sum(bool with_variable = true);
  /// Its values are the mean pixels of the last three frames.
  std::string clip();
  /// Finds a "spot": the box around the pixels above 128, with the brightest over 255 as its confidence. A
  /// side of -1 is free.
  std::string spot(std::int64_t side = 64, const std::string& resize = "stretch");
  /// Its one keypoint is the brightest pixel.
  std::string peak();
  /// Hears "noise", as confidently as the loudest of 10 new samples at 1000 a second and the 2 before them.
  std::string loudness();

  /// `card` is all but the version and the model.
  std::string write(const Model& model, const std::string& card);
  const TemporaryFolder& folder() const { return folder_; }

 private:
  TemporaryFolder folder_;
  int written_ = 0;
};

/// Of the attributes that have one, to the nearest sixteenth, which hides the rounding of resized pixels.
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
