#include <algorithm>

#include "runtime/core/image_sampling.hpp"
#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/execution/deferred_images.hpp"
#include "runtime/ops/color.hpp"

namespace ocellus::opencl {
namespace {

/// Fills in the kernel's arguments, except for `channels`, which says where the pixels are.
ImageArgs image_args_for(const ImageView& image, const Placement& placement,
                         const ImageTensorFormat& format) {
  check_placement(image, placement, format);
  const auto& [from, to] = placement;
  const YuvCoefficients k = yuv_coefficients(image.matrix, image.range);
  ImageArgs args{.source = {from.x, from.y, from.width, from.height},
                 .target = {to.x, to.y, to.width, to.height},
                 .width = format.width,
                 .height = format.height,
                 .is_yuv = is_yuv(image.format) ? 1 : 0,
                 .planes = format.channels(),
                 .plane_step = format.channels_last ? 1 : format.width * format.height,
                 .pixel_step = format.channels_last ? format.channels() : 1,
                 .yuv = {k.y_offset, k.y_gain, k.r_v, k.g_u, k.g_v, k.b_u}};
  for (std::size_t c = 0; c < 3; ++c) args.mixes[c].weights[format.color == ColorOrder::bgr ? 2 - c : c] = 1;
  if (format.color == ColorOrder::gray) std::ranges::copy(gray_weights, args.mixes[0].weights);
  std::ranges::copy(format.pad, args.pad);
  std::ranges::copy(format.mean, args.mean);
  std::ranges::copy(format.scale, args.scale);
  return args;
}

PixelChannel at_offset(const Channel& channel, std::int64_t plane_start, std::int64_t stride) {
  return {narrow(plane_start + channel.first), narrow(stride), channel.step, channel.x_shift,
          channel.y_shift};
}

void launch_image_to_tensor(CommandQueue& queue, const ImageArgs& args, const Location& pixels,
                            Location tensors, std::size_t sample) {
  const std::int64_t area = std::int64_t{args.width} * args.height;
  tensors.offset += sample * static_cast<std::size_t>(area * args.planes) * sizeof(float);
  queue.launch(queue.context().entry("image.cl", "image_to_tensor"), groups_for(area), args, pixels, tensors);
}

/// The bytes of one plane that a region covers.
struct Patch {
  ImageView::Plane plane;
  std::int64_t left = 0;
  std::int64_t right = 0;
  std::int64_t top = 0;
  std::int64_t bottom = 0;
  /// The patch's offset in the uploaded buffer.
  std::int64_t start = 0;

  std::int64_t width() const { return right - left; }
  std::int64_t end() const { return start + width() * (bottom - top); }
};

void upload_patch(CommandQueue& queue, const Patch& patch, const Location& pixels) {
  const auto size = [](std::int64_t value) { return static_cast<std::size_t>(value); };
  const std::array<std::size_t, 3> target{size(patch.start), 0, 0};
  const std::array<std::size_t, 3> source{};
  const std::array<std::size_t, 3> extent{size(patch.width()), size(patch.bottom - patch.top), 1};
  // The write need not block, because the images outlive the inference.
  expect_success(clEnqueueWriteBufferRect(
                     queue.get(), memory_of(pixels), CL_FALSE, target.data(), source.data(), extent.data(),
                     extent[0], 0, size(patch.plane.stride), 0,
                     patch.plane.data + patch.top * patch.plane.stride + patch.left, 0, nullptr, nullptr),
                 "clEnqueueWriteBufferRect");
}

/// Uploads only the region's bytes, so a small object in a large frame costs little.
void upload_image(CommandQueue& queue, const ImageRegion& crop, const Location& tensors, std::size_t sample) {
  ImageArgs args = image_args_for(crop.image, crop.placement, crop.format);
  const PixelRect& region = crop.placement.source;
  const std::array<Channel, 3> channels = channels_of(crop.image);
  std::vector<Patch> patches;
  std::array<std::size_t, 3> patch_of{};
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const Channel& channel = channels[c];
    if (c == 0 || channel.plane.data != channels[c - 1].plane.data ||
        channel.y_shift != channels[c - 1].y_shift) {
      patches.push_back({channel.plane, channel.offset(region.x), 0, region.y >> channel.y_shift,
                         ((region.y + region.height - 1) >> channel.y_shift) + 1,
                         c == 0 ? 0 : patches.back().end()});
    }
    Patch& patch = patches.back();
    patch.left = std::min<std::int64_t>(patch.left, channel.offset(region.x));
    patch.right = std::max<std::int64_t>(patch.right, channel.offset(region.x + region.width - 1) + 1);
    patch_of[c] = patches.size() - 1;
  }
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const Patch& patch = patches[patch_of[c]];
    args.channels[c] =
        at_offset(channels[c], patch.start - patch.top * patch.width() - patch.left, patch.width());
  }
  // Round the size up, so that a region of nearly the same size can reuse the buffer from the pool.
  constexpr std::int64_t block = 1 << 16;
  const Location pixels =
      queue.allocate(static_cast<std::size_t>(divide_up(patches.back().end(), block) * block));
  for (const Patch& patch : patches) upload_patch(queue, patch, pixels);
  launch_image_to_tensor(queue, args, pixels, tensors, sample);
}

Layer make_image(const LayerSpec& spec) {
  const op::ImageToTensor& op = *spec.node.as<op::ImageToTensor>();
  const Shape first = spec.input_shape();
  const bool planar = op.source == PixelFormat::nv12 || op.source == PixelFormat::i420;
  const std::int64_t width = first[2];
  const std::int64_t height = planar && spec.node.inputs().size() == 1 ? first[1] / 3 * 2 : first[1];
  const ImageView image{op.source, narrow(width), narrow(height), {}, op.matrix, op.range};
  const PixelRect region = op.region == PixelRect{} ? PixelRect{0, 0, image.width, image.height} : op.region;
  ImageArgs args = image_args_for(image, {region, op.target}, op.format);

  // These offsets assume that all the planes are in one buffer. Planes that arrive as separate inputs are
  // first copied into that layout.
  const std::array<Channel, 3> channels = channels_of(image);
  const bool nv12 = op.source == PixelFormat::nv12;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const std::int64_t chroma_start = width * height + (c == 2 && !nv12 ? width * height / 4 : 0);
    args.channels[c] = planar && c > 0 ? at_offset(channels[c], chroma_start, nv12 ? width : width / 2)
                                       : at_offset(channels[c], 0, width * first[3]);
  }
  const auto samples = static_cast<std::size_t>(first[0]);
  std::vector<std::size_t> sample_bytes;
  for (const Port& plane : spec.node.inputs())
    sample_bytes.push_back(byte_size(plane.type(), static_shape(plane)) / samples);

  return make_layer({"image"}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const auto plane = [&](std::size_t i) {
        return Location{inputs[i].buffer, inputs[i].offset + sample * sample_bytes[i]};
      };
      const Location pixels = inputs.size() == 1 ? plane(0) : queue.allocate(sample_bytes[0] / 2 * 3);
      for (std::size_t i = 0, start = pixels.offset; i < inputs.size(); start += sample_bytes[i++])
        queue.copy(plane(i), {pixels.buffer, start}, sample_bytes[i]);
      launch_image_to_tensor(queue, args, pixels, outputs[0], sample);
    }
  });
}

bool supports_image(const Node& node) {
  const auto* op = node.as<op::ImageToTensor>();
  return op != nullptr && op->format.resampling == Resampling{};
}

}  // namespace

const LayerFactory image_factory{supports_image, make_image};

bool upload_images(CommandQueue& queue, const DeferredImages& images, const Location& tensors) {
  const auto upside_down = [](const ImageRegion& crop) {
    return std::ranges::any_of(channels_of(crop.image),
                               [](const Channel& channel) { return channel.plane.stride <= 0; });
  };
  // A filter reads every source pixel, so the host applies it and uploads the tensor, not the frame.
  const auto is_filtered = [](const ImageRegion& crop) {
    return !is_plain_bilinear(crop.placement, crop.format.resampling);
  };
  if (std::ranges::any_of(images.regions, upside_down) || std::ranges::any_of(images.regions, is_filtered))
    return false;
  for (std::size_t i = 0; i < images.regions.size(); ++i) upload_image(queue, images.regions[i], tensors, i);
  return true;
}

}  // namespace ocellus::opencl
