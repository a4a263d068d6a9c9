// Runs a model on images in memory, with no pipeline. The results are those of ocellusdetect and
// ocellusclassify.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"
#include "ocellus/runtime/image.hpp"

namespace OCELLUS_API ocellus {

/// The element's properties, with their values as a pipeline file has them: {{"threshold", "0.3"},
/// {"classes", "[person, car]"}}. Those that need a stream, such as `incremental`, are refused.
using ModelProperties = std::map<std::string, std::string>;

/// What Detector and Classifier have in common. Any number of threads may call one at once. Copies share the
/// compiled model, as do all objects and elements in the process that name the same one.
class ImageModel {
 public:
  /// Blocks until the image is analysed. Its pixels are read in place, and not kept.
  FrameResults operator()(const ImageView& image) const;
  /// Analyses the images in parallel, or in batches. Each result's `frame` is its image's index.
  std::vector<FrameResults> operator()(std::span<const ImageView> images) const;

  /// The names of the classes, or an empty list if the model has none.
  Labels labels() const;

 protected:
  ImageModel(const std::string& element, const std::string& model, const ModelProperties& properties);

 private:
  struct Setup;
  std::shared_ptr<const Setup> setup_;
};

/// Finds objects, and returns them in FrameResults::objects.
class Detector : public ImageModel {
 public:
  /// `model` is whatever ocellusdetect takes. It is never downloaded. A mistake throws an Error.
  explicit Detector(const std::string& model, const ModelProperties& properties = {})
      : ImageModel("detect", model, properties) {}
};

/// Describes a whole image with classes, text, an embedding, keypoints or a mask, and returns that in
/// FrameResults::description.
class Classifier : public ImageModel {
 public:
  /// `model` is whatever ocellusclassify takes. It is never downloaded. A mistake throws an Error.
  explicit Classifier(const std::string& model, const ModelProperties& properties = {})
      : ImageModel("classify", model, properties) {}
};

}  // namespace ocellus
