// Ops on pictures as cameras give them. Pictures are [N, H, W, C]. NV12 and I420 come as one input
// [N, H 3/2, W, 1], or as one for each plane: Y [N, H, W, 1], then UV [N, H/2, W/2, 2] or U and V.
#pragma once

#include "ocellus/runtime/op.hpp"
#include "runtime/core/image.hpp"

namespace ocellus::op {

/// NV12 or I420 to three channels of the same type, with the nearest chroma sample. Integers are rounded.
struct YuvToRgb {
  PixelFormat format = PixelFormat::nv12;
  /// Gives the channels as B, G, R.
  bool bgr = false;
  ColorMatrix matrix = ColorMatrix::bt601;
  ColorRange range = ColorRange::limited;

  static std::string_view name() { return "YuvToRgb"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The whole usual preprocessing of u8 pictures, as reference_image_to_tensor() defines it.
struct ImageToTensor {
  using Kernel = void (*)(const ImageView&, const Placement&, const ImageTensorFormat&, float*);

  PixelFormat source = PixelFormat::rgb;
  ColorMatrix matrix = ColorMatrix::bt601;
  ColorRange range = ColorRange::limited;
  /// An empty rectangle stands for the whole picture.
  PixelRect region;
  PixelRect target;
  ImageTensorFormat format;

  static std::string_view name() { return "ImageToTensor"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// evaluate(), with a device's own kernel.
  void run(Kernel kernel, Tensors inputs, const Tensor& output) const;
};

}  // namespace ocellus::op
