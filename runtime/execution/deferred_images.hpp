// Image inputs whose preprocessing is deferred to the device that runs the model.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/core/device_tensor.hpp"
#include "runtime/core/image.hpp"

namespace ocellus {

/// A region of an image, and the format of the tensor to convert it to.
struct ImageRegion {
  ImageView image;
  Placement placement;
  ImageTensorFormat format;
  /// Keeps the pixels mapped. They still belong to the frame, which goes downstream when its inference ends.
  std::shared_ptr<const void> owner;
};

/// The storage of an f32 input tensor that has not been computed yet: one image region for each sample. The
/// device that receives the input does the conversion, so a GPU is sent the pixels in their original format.
struct DeferredImages final : DeviceStorage {
  using Convert = void (*)(const ImageView&, const Placement&, const ImageTensorFormat&, float* tensor);

  /// `on_host` computes one sample if the host reads the tensor.
  explicit DeferredImages(Convert on_host) : convert_on_host(on_host) {}

  void read(std::byte* target, std::size_t bytes) const override {
    for (const ImageRegion& region : regions) {
      convert_on_host(region.image, region.placement, region.format, reinterpret_cast<float*>(target));
      target += bytes / regions.size();
    }
  }
  bool is_borrowed() const override { return true; }

  Convert convert_on_host;
  std::vector<ImageRegion> regions;
};

/// A kernel on the host that can make its first input from the images itself, a line at a time.
class ImageReader {
 public:
  virtual ~ImageReader() = default;
  /// Runs on the calling thread, and does not use the first input's view. It returns false, having done
  /// nothing, if the images' format is not the layout that the kernel reads.
  virtual bool run_on_images(const KernelArgs& args, std::span<const ImageRegion> images) const = 0;
};

}  // namespace ocellus
