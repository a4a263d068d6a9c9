// ImageModel takes its properties, their checks and its model from the element's class, and creates no
// element.
#include <algorithm>
#include <array>
#include <future>

#include "elements/base/contract.hpp"
#include "elements/base/element.hpp"
#include "elements/inference/analyser.hpp"
#include "elements/support/placeholders.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "models/support/text.hpp"
#include "ocellus/detector.hpp"
#include "ocellus/pipeline.hpp"
#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus {
namespace {

/// One tile of an image, or all of it. Whoever owns the pixels and the decoding waits for the job.
class ViewJob final : public serving::Job {
 public:
  ViewJob(const ImageView& image, const ImageInput::Plan& plan, const Decoding& decoding)
      : Job(plan.shape, nullptr), image_(image), plan_(plan), decoding_(decoding) {}

  std::future<RegionResult> result() { return result_.get_future(); }

  void write_input(const Tensor& input) const override {
    image_to_tensor(image_, plan_.placement, plan_.format, input.data<float>());
  }

  std::optional<ImageRegion> image_region() const override {
    // A GPU uploads rows from the top down.
    if (std::ranges::any_of(image_.planes, [](const ImageView::Plane& plane) { return plane.stride < 0; }))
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
  ImageInput::Plan plan_;
  const Decoding& decoding_;
  std::promise<RegionResult> result_;
};

/// These choose among a stream's frames or among the objects of earlier steps.
bool needs_stream(std::string_view property) {
  constexpr std::array<std::string_view, 8> names{"incremental",  "inference-interval", "gated",
                                                  "gate-timeout", "inference-region",   "object-class",
                                                  "margin",       "reclassify-interval"};
  return std::ranges::count(names, property) > 0;
}

PropertyValue read_property(const ElementClass& type, const std::string& name, const std::string& text) {
  const Property* const property = type.property(name);
  if (property == nullptr) {
    std::vector<std::string> known;
    for (const Property& each : type.properties) {
      if (!needs_stream(each.name) && each.name != "model") known.push_back(each.name);
    }
    fail("unknown property '{}': {}", name, suggestion(name, known));
  }
  check(!needs_stream(name), "'{}' needs the frames of a pipeline, not single images", name);
  using Kind = Property::Kind;
  const bool is_structured = property->kind == Kind::list || property->kind == Kind::structured;
  return property->read(is_structured ? Yaml::parse(text, name)
                                      : Yaml{.kind = Yaml::Kind::scalar,
                                             .scalar = text,
                                             .source = std::make_shared<const std::string>(name)},
                        {});
}

std::any prepare_element(const ElementClass& type, const PropertyValues& values) {
  try {
    return type.check(values);
  } catch (const Error&) {
    detail::rethrow_as(
        [](const Error& error) {
          const std::string text = substitute(error.what(), "use ocellusclassify", "use a Classifier");
          const std::size_t advice = text.find("use ocellusdetect");
          return advice == std::string::npos ? text : text.substr(0, advice) + "use a Detector";
        },
        {});
  }
}

}  // namespace

struct [[gnu::visibility("hidden")]] ImageModel::Setup : Analyser::Setup {};

ImageModel::ImageModel(const std::string& element, const std::string& model,
                       const ModelProperties& properties) {
  start_gstreamer();
  const ElementClass& type = *find_element_class(element);
  PropertyValues values{{"model", model}, {"inference-region", "full-frame"}};
  for (const auto& [name, text] : properties)
    check(values.emplace(name, read_property(type, name, text)).second, "'{}' is given twice", name);
  const std::any prepared = prepare_element(type, values);
  for (const Mismatch& mistake : contract_of(type, values, prepared).mistakes) fail("{}", mistake.text);
  setup_ = std::make_shared<const Setup>(Setup{std::any_cast<const Analyser::Setup&>(prepared)});
  const LoadedModel& loaded = *setup_->model;
  check(!loaded.has_state && loaded.image.get().frames == 0,
        "{} looks at a series of frames, so it needs a pipeline, not single images", loaded.name);
}

FrameResults ImageModel::operator()(const ImageView& image) const {
  return std::move((*this)(std::span(&image, 1)).front());
}

std::vector<FrameResults> ImageModel::operator()(std::span<const ImageView> images) const {
  Jobs jobs;
  std::vector<std::vector<std::future<RegionResult>>> tiles(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    expect_valid_image(images[i]);
    for (const PixelRect& tile : setup_->sampling.tiles.tiles_of({0, 0, images[i].width, images[i].height})) {
      auto job =
          std::make_unique<ViewJob>(images[i], setup_->model->image.get().plan(tile), *setup_->decoding);
      tiles[i].push_back(job->result());
      jobs.push_back(std::move(job));
    }
  }
  // If a job fails, the client's destructor waits until no other is reading the images.
  serving::Client client(setup_->model->server);
  client.submit(std::move(jobs));
  client.flush_batch();

  ObjectFilter filter = setup_->filter;
  std::vector<FrameResults> all(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::vector<RegionResult> regions;
    for (std::future<RegionResult>& tile : tiles[i]) regions.push_back(tile.get());
    all[i] = {.frame = static_cast<std::int64_t>(i), .width = images[i].width, .height = images[i].height};
    attach_results(std::move(regions), all[i],
                   static_cast<std::size_t>(setup_->sampling.settings.max_objects),
                   filter.placed_in(Geometry::of_source({images[i].width, images[i].height})).get());
  }
  return all;
}

Labels ImageModel::labels() const { return setup_->model->decoder.get().labels(); }

}  // namespace ocellus
