#include "tools/command/precision/sampled_frames.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "tools/command/analysis/detect_inputs.hpp"
#include "tools/command/analysis/source_batch.hpp"
#include "tools/command/command.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

using Counts = std::vector<std::size_t>;

/// Divides `total` as equally as the limits allow. Where some get none, the others are evenly spaced.
Counts share_out(std::size_t total, const Counts& limits) {
  Counts shares(limits.size());
  while (total > 0) {
    Counts open;
    for (std::size_t i = 0; i < limits.size(); ++i) {
      if (shares[i] < limits[i]) open.push_back(i);
    }
    const std::size_t given = std::min(total, open.size());
    if (given == 0) break;
    for (std::size_t i = 0; i < given; ++i) ++shares[open[(2 * i + 1) * open.size() / (2 * given)]];
    total -= given;
  }
  return shares;
}

/// Keeps a number of frames that are spread over a video whose length is not known. They are the multiples of
/// a stride, which doubles whenever there is no other frame left to give up.
class SpreadFrames {
 public:
  SpreadFrames(DetectInput input, std::size_t count) : input_(std::move(input)), count_(count) {}

  const DetectInput& input() const { return input_; }
  std::map<std::size_t, SampledFrame>& kept() { return kept_; }

  /// Returns where to put the next frame, or null if it is not wanted.
  SampledFrame* next() {
    const std::size_t number = seen_++;
    const auto is_spare = [&](const auto& entry) { return entry.first % stride_ != 0; };
    while (number % stride_ == 0 && kept_.size() == count_) {
      if (const auto spare = std::ranges::find_if(kept_, is_spare); spare != kept_.end()) {
        kept_.erase(spare);
      } else {
        stride_ *= 2;
      }
    }
    if (number % stride_ != 0) return nullptr;
    SampledFrame& frame = kept_[number];
    frame.name = input_.is_picture ? input_.file : message("{}, frame {}", input_.file, number);
    return &frame;
  }

 private:
  DetectInput input_;
  std::size_t count_;
  std::size_t seen_ = 0;
  std::size_t stride_ = 1;
  std::map<std::size_t, SampledFrame> kept_;
};

std::vector<SpreadFrames> choose_files(const std::vector<std::string>& sources, const std::string& option,
                                       std::size_t count) {
  std::vector<std::vector<DetectInput>> inputs;
  std::vector<Counts> limits;
  Counts totals;
  for (const std::string& source : sources) {
    inputs.push_back(with_context([&] { return option; }, [&] { return list_inputs({source}, false); }));
    limits.emplace_back();
    for (const DetectInput& input : inputs.back()) {
      check(!input.is_remote, "{}: expected pictures or a video in a file; record the camera first", option);
      std::error_code ignored;
      check(is_regular_file(pipeline::Source{.uri = input.uri}.file(), ignored), "{}: there is no file {}",
            option, input.file);
      limits.back().push_back(input.is_picture ? 1 : count);
    }
    totals.push_back(std::reduce(limits.back().begin(), limits.back().end()));
  }
  totals = share_out(count, totals);
  std::vector<SpreadFrames> files;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Counts shares = share_out(totals[i], limits[i]);
    for (std::size_t k = 0; k < shares.size(); ++k) {
      if (shares[k] > 0) files.emplace_back(inputs[i][k], shares[k]);
    }
  }
  return files;
}

ImageInput::Plan batch_plan(const ResolvedModel& model, int width, int height) {
  ImageInput::Plan plan = model.image.get().plan({0, 0, width, height});
  if (const Dimension batch = model.model.input(0).shape()[0]; batch.is_static())
    plan.shape[0] = batch.size();
  return plan;
}

void preprocess(const ImageView& pixels, const ResolvedModel& model, SampledFrame& frame) {
  frame.plan = batch_plan(model, pixels.width, pixels.height);
  frame.input = Tensor(ElementType::f32, frame.plan.shape);
  const ImageTensorFormat& format = frame.plan.format;
  const auto size = static_cast<std::size_t>(element_count({format.height, format.width, format.channels()}));
  for (std::size_t at = 0; at < frame.input.size(); at += size)
    image_to_tensor(pixels, frame.plan.placement, format, frame.input.data<float>() + at);
}

}  // namespace

std::vector<SampledFrame> sample_frames(const std::vector<std::string>& sources, const std::string& option,
                                        const ResolvedModel& model, int count) {
  constexpr std::size_t max_bytes = std::size_t{512} << 20U;
  const std::size_t room =
      std::max<std::size_t>(max_bytes / byte_size(ElementType::f32, batch_plan(model, 1920, 1080).shape), 8);
  start_gstreamer();
  std::vector<SpreadFrames> files =
      choose_files(sources, option, std::min(room, static_cast<std::size_t>(count)));
  const auto source_of = [&](std::size_t index) {
    return pipeline::Source{.name = files[index].input().file, .uri = files[index].input().uri};
  };
  const auto on_frame = [&](std::size_t index, const AnalysedFrame& frame) {
    if (SampledFrame* const kept = files[index].next()) {
      kept->file = index;
      preprocess(frame.pixels(), model, *kept);
    }
    return true;
  };
  // A picture that is cut short gives a frame before it fails.
  const auto on_end = [&](std::size_t index, const SourceStatus& status) {
    if (files[index].input().is_picture && !status.error.empty()) files[index].kept().clear();
  };
  run_batch({files.size(), source_of, on_frame, on_end, "reading: "});
  if (Interruption::requested()) throw RuntimeFailure("interrupted");

  std::vector<SampledFrame> frames;
  for (SpreadFrames& file : files) {
    for (auto& [number, frame] : file.kept()) frames.push_back(std::move(frame));
  }
  check(!frames.empty(), "{}: no picture or video frame could be read", option);
  if (frames.size() == room && std::ssize(frames) < count)
    report_error(message("only {} frames are used, since more would take over 512 MB", room));
  return frames;
}

}  // namespace ocellus::command
