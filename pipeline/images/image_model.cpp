// ImageModel takes its properties, their checks and its model from the element's class. Single images need
// no element, so any number of threads can submit them at once.
#include <algorithm>
#include <future>

#include "elements/inference/analyser.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "ocellus/detector.hpp"
#include "pipeline/images/element_driver.hpp"
#include "pipeline/images/image_buffers.hpp"
#include "pipeline/images/prepared_step.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/devices/cpu/strided_pixels.hpp"

namespace ocellus {
namespace {

struct GivenImage {
  ImageView view;
  /// Empty if the pixels are laid out as their format says.
  std::optional<PixelStrides> strides;
};

/// One tile of an image, or all of it. Whoever owns the pixels and the decoding waits for the job.
class ViewJob final : public serving::Job {
 public:
  ViewJob(const GivenImage& image, const ImageInput::Plan& plan, const Decoding& decoding)
      : Job(plan.shape, nullptr),
        image_(image.view),
        strides_(image.strides),
        plan_(plan),
        decoding_(decoding) {}

  std::future<RegionResult> result() { return result_.get_future(); }

  void write_input(const Tensor& input) const override {
    if (strides_)
      return image_to_tensor(image_, *strides_, plan_.placement, plan_.format, input.data<float>());
    image_to_tensor(image_, plan_.placement, plan_.format, input.data<float>());
  }

  std::optional<ImageRegion> image_region() const override {
    // A GPU uploads packed rows, from the top down.
    if (strides_ ||
        std::ranges::any_of(image_.planes, [](const ImageView::Plane& plane) { return plane.stride < 0; }))
      return std::nullopt;
    return ImageRegion{image_, plan_.placement, plan_.format};
  }

  void finish(std::span<const Tensor> outputs, int /*batch_size*/) override {
    result_.set_value(
        decoding_.decode(0, {outputs, plan_.placement, plan_.format.width, plan_.format.height}));
  }

  void fail(std::exception_ptr error) noexcept override { result_.set_exception(error); }

 private:
  ImageView image_;
  std::optional<PixelStrides> strides_;
  ImageInput::Plan plan_;
  const Decoding& decoding_;
  std::promise<RegionResult> result_;
};

/// Returns why the step cannot take single images, or nothing if it can.
std::string reason_for_stream(const PreparedStep& step) {
  const auto& setup = std::any_cast<const Analyser::Setup&>(step.setup);
  if (setup.model->has_state || setup.model->image.get().frames != 0)
    return message("{} looks at a series of frames", setup.model->name);
  if (!step.needs_objects_for.empty())
    return message("'{}' chooses among earlier objects", step.needs_objects_for);
  for (const char* name : {"incremental", "inference-interval"}) {
    if (step.value_of(name) != step.type->property(name)->initial)
      return message("'{}' applies to a series of frames", name);
  }
  return "";
}

std::vector<FrameResults> analyse_singly(const Analyser::Setup& setup, std::span<const GivenImage> images) {
  Jobs jobs;
  std::vector<std::vector<std::future<RegionResult>>> tiles(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    const ImageView& view = images[i].view;
    for (const PixelRect& tile : setup.sampling.tiles.tiles_of({0, 0, view.width, view.height})) {
      auto job = std::make_unique<ViewJob>(images[i], setup.model->image.get().plan(tile), *setup.decoding);
      tiles[i].push_back(job->result());
      jobs.push_back(std::move(job));
    }
  }
  // If a job fails, the client's destructor waits until no other is reading the images.
  serving::Client client(setup.model->server);
  client.submit(std::move(jobs));
  client.flush_batch();

  ObjectFilter filter = setup.filter;
  std::vector<FrameResults> all(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::vector<RegionResult> regions;
    for (std::future<RegionResult>& tile : tiles[i]) regions.push_back(tile.get());
    const FrameSize size{images[i].view.width, images[i].view.height};
    all[i] = {.frame = static_cast<std::int64_t>(i), .width = size.width, .height = size.height};
    attach_results(std::move(regions), all[i], static_cast<std::size_t>(setup.sampling.settings.max_objects),
                   filter.placed_in(Geometry::of_source(size)).get());
  }
  return all;
}

}  // namespace

struct [[gnu::visibility("hidden")]] ImageModel::Setup {
  explicit Setup(PreparedStep prepared) : step(std::move(prepared)), obstacle(reason_for_stream(step)) {}

  const Analyser::Setup& analyser() const { return std::any_cast<const Analyser::Setup&>(step.setup); }
  std::vector<FrameResults> analyse(std::span<const GivenImage> images) const {
    const ForkGuard guard;
    check(obstacle.empty(), "{}, so call stream() and pass the frames to what it returns", obstacle);
    return analyse_singly(analyser(), images);
  }

  PreparedStep step;
  std::string obstacle;
};

ImageModel::ImageModel(const std::string& element, const std::string& model, const StepProperties& properties)
    : setup_(make_fork_safe<const Setup>(
          PreparedStep(element, {{"model", model}, {"inference-region", "full-frame"}}, properties))) {}

FrameResults ImageModel::operator()(const ImageView& image) const {
  return std::move((*this)(std::span(&image, 1)).front());
}

std::vector<FrameResults> ImageModel::operator()(std::span<const ImageView> images) const {
  std::vector<GivenImage> given;
  for (const ImageView& image : images) {
    expect_valid_image(image);
    given.push_back({image});
  }
  return setup_->analyse(given);
}

std::vector<FrameResults> ImageModel::operator()(std::span<const StridedImage> images) const {
  std::vector<GivenImage> given;
  for (const StridedImage& image : images) {
    if (const std::optional<ImageView> packed = packed_view_of(image)) {
      given.push_back({*packed});
    } else {
      given.push_back({{image.format, image.width, image.height, {{{image.data, image.row_stride}}}},
                       PixelStrides{image.pixel_stride, image.channel_stride}});
    }
  }
  return setup_->analyse(given);
}

ImageStream ImageModel::stream(const StepProperties& more, double frame_rate) const {
  const ForkGuard guard;
  const PreparedStep& step = setup_->step;
  return ImageStream(std::make_unique<ElementDriver>(
      more.empty() ? step : PreparedStep(step.type->info.name, step.values, more), frame_rate));
}

Labels ImageModel::labels() const { return setup_->analyser().model->decoder.get().labels(); }

}  // namespace ocellus
