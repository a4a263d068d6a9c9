// Ops on images in camera pixel formats. Images are [N, H, W, C]. NV12 and I420 come as one input
// [N, H * 3/2, W, 1], or as one input per plane: Y [N, H, W, 1], then UV [N, H/2, W/2, 2] or U and V.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.
#include "runtime/core/image.hpp"

namespace ocellus::op {

/// Converts NV12 or I420 to RGB of the same element type, using the nearest chroma sample. Integer results
/// are rounded.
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

/// All the usual preprocessing of u8 images in one op, as reference_image_to_tensor() defines it.
struct ImageToTensor {
  using Kernel = void (*)(const ImageView&, const Placement&, const ImageTensorFormat&, float*);

  PixelFormat source = PixelFormat::rgb;
  ColorMatrix matrix = ColorMatrix::bt601;
  ColorRange range = ColorRange::limited;
  /// The part of the source image to read. An empty rectangle means the whole image.
  PixelRect region;
  /// Where the resized region goes in the tensor. The rest of the tensor is padding.
  PixelRect target;
  ImageTensorFormat format;

  static std::string_view name() { return "ImageToTensor"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// Like evaluate(), but with a device's own kernel.
  void run(Kernel kernel, Tensors inputs, const Tensor& output) const;
};

}  // namespace ocellus::op
