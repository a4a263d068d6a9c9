#include "tools/command/analysis/bench_inputs.hpp"

#include <algorithm>
#include <random>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "tools/command/analysis/source_batch.hpp"
#include "tools/command/input_arguments.hpp"

namespace ocellus::command {
namespace {

bool is_npy(const std::string& file) { return lower_case(file).ends_with(".npy"); }

AnalysedFrame first_frame(const std::string& file) {
  check(std::filesystem::is_regular_file(file), "--input: there is no file {}", file);
  start_gstreamer();
  std::optional<AnalysedFrame> first;
  run_batch({.size = 1,
             .source =
                 [&](std::size_t /*index*/) {
                   return pipeline::with_address({.name = "--input"}, std::filesystem::absolute(file), "");
                 },
             .on_frame =
                 [&](std::size_t /*index*/, const AnalysedFrame& frame) {
                   first = frame;
                   return false;
                 }});
  check(first.has_value(), "--input: expected a picture, a video or a .npy file, found {}", file);
  return *first;
}

}  // namespace

std::pair<float, float> range_of(const ImageTensorFormat& format) {
  std::vector<float> ends;
  for (std::size_t channel = 0; channel < static_cast<std::size_t>(format.channels()); ++channel) {
    for (const float pixel : {0.0F, 255.0F})
      ends.push_back((pixel - format.mean[channel]) / format.scale[channel]);
  }
  return {std::ranges::min(ends), std::ranges::max(ends)};
}

BenchInputs::BenchInputs(const std::vector<std::string>& arguments, const std::string& name, Model& model) {
  const bool has_picture = !std::ranges::all_of(arguments, is_npy);
  try {
    const ResolvedModel resolved = resolve_model({name});
    if (has_picture) {
      resolved.image.get();  // Throws unless the model takes images.
      model = resolved.model;
    }
    image_ = resolved.image.value;
    for (std::size_t i = 0; i < model.inputs().size() && (resolved.image || resolved.audio); ++i) {
      if (model.input(i).any_name() == resolved.model.input(0).any_name()) data_ = i;
    }
  } catch (const Error& error) {
    // Any graph can be timed, whether or not the elements could run it.
    check(!has_picture, "--input: only a .npy file can be fed to this model: {}", error.what());
  }
  files_ = input_files(arguments, model.inputs(), data_);
  tensors_.resize(files_.size());
}

void BenchInputs::read_files(Model& model) {
  std::map<Port, PartialShape> shapes;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].empty()) continue;
    const Port port = model.input(i);
    check(is_npy(files_[i]) || i == data_, "--input: expected a .npy file for '{}', found {}",
          port.any_name(), files_[i]);
    tensors_[i] = is_npy(files_[i]) ? read_input(files_[i], port) : preprocessed(files_[i], port.shape());
    if (!port.shape().is_static()) shapes[port] = tensors_[i].shape();
  }
  if (!shapes.empty()) model.reshape(shapes);
}

/// Each sample of a batch, and each frame of a clip, is the same picture.
Tensor BenchInputs::preprocessed(const std::string& file, const PartialShape& shape) const {
  ImageInput image = *image_;
  const std::size_t rank = image.frames > 0 ? 5 : 4;
  check(shape.has_rank() && shape.rank() == rank, "--input: a picture does not fit the shape {}", shape);
  const std::size_t rows = rank - (image.format.channels_last ? 3 : 2);
  if (shape[rows].is_static()) image.format.height = static_cast<int>(shape[rows].size());
  if (shape[rows + 1].is_static()) image.format.width = static_cast<int>(shape[rows + 1].size());

  const AnalysedFrame frame = first_frame(file);
  const ImageView pixels = frame.pixels();
  ImageInput::Plan plan = image.plan({0, 0, pixels.width, pixels.height});
  if (shape[0].is_static()) plan.shape[0] = shape[0].size();
  check(shape.compatible(plan.shape), "--input: a picture does not fit the shape {}", shape);
  Tensor tensor(ElementType::f32, plan.shape);
  const auto size = static_cast<std::size_t>(
      element_count({plan.format.height, plan.format.width, plan.format.channels()}));
  for (std::size_t at = 0; at < tensor.size(); at += size)
    image_to_tensor(pixels, plan.placement, plan.format, tensor.data<float>() + at);
  return tensor;
}

Precisions BenchInputs::with_own_types(Precisions precisions, const Model& model) const {
  for (std::size_t i = 0; i < files_.size() && !precisions.inputs; ++i) {
    const Port port = model.input(i);
    const bool is_normalised = i == data_ && image_ && range_of(image_->format) != std::pair(0.0F, 255.0F);
    const bool is_chosen = std::ranges::any_of(precisions.by_name,
                                               [&](const auto& entry) { return port.has_name(entry.first); });
    if ((tensors_[i] || is_normalised) && !is_chosen && port.has_name(port.any_name()))
      precisions.by_name[port.any_name()] = port.type();
  }
  return precisions;
}

void BenchInputs::fill(std::size_t input, const Tensor& tensor) const {
  if (tensors_[input]) return tensor.copy_from(tensors_[input]);
  if (!is_float(tensor.type()) && tensor.type() != ElementType::u8) return;
  std::pair<float, float> range(0, is_float(tensor.type()) ? 1 : 255);
  if (input == data_ && is_float(tensor.type()))
    range = image_ ? range_of(image_->format) : std::pair(-1.0F, 1.0F);
  std::minstd_rand engine;
  std::uniform_real_distribution<float> noise(range.first, range.second);
  std::vector<float> values(tensor.size());
  std::ranges::generate(values, [&] { return noise(engine); });
  tensor.assign(values);
}

}  // namespace ocellus::command
