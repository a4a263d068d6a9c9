// Runs a model on images in memory, with no pipeline. The results are those of ocellusdetect and
// ocellusclassify.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"
#include "ocellus/runtime/image.hpp"
#include "ocellus/tracker.hpp"

namespace OCELLUS_API ocellus {

/// A view of pixels with a stride for each axis, as array libraries describe them. It may be transposed,
/// mirrored or planar. The format is gray8, or an RGB order, which gives the order of the channels.
struct StridedImage {
  PixelFormat format = PixelFormat::rgb;
  int width = 0;
  int height = 0;
  /// The first channel of the top left pixel.
  const std::uint8_t* data = nullptr;
  /// In bytes. Any may be 0 or negative.
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t pixel_stride = 0;
  std::ptrdiff_t channel_stride = 0;
};

/// Runs a model on the frames of one video, and keeps what the element would keep between them: the model's
/// state, and the caches of `incremental`. ImageModel::stream() creates it.
class ImageStream : public StreamStep {
 public:
  /// Blocks until the next frame is analysed. Its pixels are not kept. They are read in place if each row is
  /// a run of adjacent pixels and the rows go from the top down.
  FrameResults operator()(const ImageView& image, std::optional<std::int64_t> timestamp = {});
  FrameResults operator()(const StridedImage& image, std::optional<std::int64_t> timestamp = {});
  /// These add to the results of earlier steps, whose objects `gated` and `inference-region=roi-list` need.
  void operator()(const ImageView& image, FrameResults& results, std::optional<std::int64_t> timestamp = {});
  void operator()(const StridedImage& image, FrameResults& results,
                  std::optional<std::int64_t> timestamp = {});

 private:
  friend class ImageModel;
  explicit ImageStream(std::unique_ptr<ElementDriver> driver);
};

/// What Detector and Classifier have in common. Any number of threads may call one at once. Copies share the
/// compiled model, as do all objects and elements in the process that name the same one.
class ImageModel {
 public:
  /// Blocks until the image is analysed. Its pixels are read in place, and not kept. It throws if the model
  /// has state, or if a property such as `incremental` needs stream().
  FrameResults operator()(const ImageView& image) const;
  /// Analyses the images in parallel, or in batches. Each result's `frame` is its image's index.
  std::vector<FrameResults> operator()(std::span<const ImageView> images) const;
  std::vector<FrameResults> operator()(std::span<const StridedImage> images) const;

  /// Starts a video. `more` adds properties, or replaces those of the constructor.
  ImageStream stream(const StepProperties& more = {},
                     double frame_rate = StreamStep::default_frame_rate) const;

  /// The names of the classes, or an empty list if the model has none.
  Labels labels() const;

 protected:
  ImageModel(const std::string& element, const std::string& model, const StepProperties& properties);

 private:
  struct Setup;
  std::shared_ptr<const Setup> setup_;
};

/// Finds objects, and returns them in FrameResults::objects.
class Detector : public ImageModel {
 public:
  /// `model` is whatever ocellusdetect takes. It is never downloaded. A mistake throws an Error.
  explicit Detector(const std::string& model, const StepProperties& properties = {})
      : ImageModel("detect", model, properties) {}
};

/// Describes a whole image with classes, text, an embedding, keypoints or a mask, and returns that in
/// FrameResults::description.
class Classifier : public ImageModel {
 public:
  /// `model` is whatever ocellusclassify takes. It is never downloaded. A mistake throws an Error.
  explicit Classifier(const std::string& model, const StepProperties& properties = {})
      : ImageModel("classify", model, properties) {}
};

}  // namespace ocellus
