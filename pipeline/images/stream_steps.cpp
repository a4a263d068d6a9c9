// Tracker, Zones and ImageStream, each of which drives its element.
#include <tuple>
#include <utility>

#include "ocellus/detector.hpp"
#include "ocellus/tracker.hpp"
#include "pipeline/images/element_driver.hpp"
#include "pipeline/images/image_buffers.hpp"
#include "pipeline/images/prepared_step.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

std::unique_ptr<ElementDriver> make_driver(const std::string& element, PropertyValues values,
                                           const StepProperties& properties, double frame_rate) {
  return std::make_unique<ElementDriver>(PreparedStep(element, std::move(values), properties), frame_rate);
}

ImageView viewed_or_copied(const StridedImage& image, std::vector<std::uint8_t>& bytes) {
  const std::optional<ImageView> view = packed_view_of(image);
  return view ? *view : copy_packed(image, bytes);
}

}  // namespace

StreamStep::StreamStep(std::unique_ptr<ElementDriver> driver) : driver_(std::move(driver)) {}
StreamStep::StreamStep(StreamStep&& other) noexcept = default;

StreamStep& StreamStep::operator=(StreamStep&& other) noexcept {
  StreamStep taken = std::move(other);
  std::swap(driver_, taken.driver_);
  return *this;
}

StreamStep::~StreamStep() {
  if (are_threads_lost()) std::ignore = driver_.release();
}

std::vector<std::string> StreamStep::take_warnings() { return driver_->take_warnings(); }

Tracker::Tracker(const StepProperties& properties, double frame_rate)
    : StreamStep(make_driver("track", {}, properties, frame_rate)) {}

void Tracker::operator()(FrameResults& results, std::optional<std::int64_t> timestamp) {
  driver().process(nullptr, results, timestamp);
}

Zones::Zones(const StepProperties& properties, double frame_rate)
    : StreamStep(make_driver("zones", {}, properties, frame_rate)) {}

Zones::Zones(const Tracker& tracker, const StepProperties& properties)
    : StreamStep(make_driver("zones", {{"max-age", tracker.driver().step().value_of("max-age")}}, properties,
                             tracker.driver().frame_rate())) {}

void Zones::operator()(FrameResults& results, std::optional<std::int64_t> timestamp) {
  driver().process(nullptr, results, timestamp);
}

ImageStream::ImageStream(std::unique_ptr<ElementDriver> driver) : StreamStep(std::move(driver)) {}

FrameResults ImageStream::operator()(const ImageView& image, std::optional<std::int64_t> timestamp) {
  const std::string& property = driver().step().needs_objects_for;
  check(property.empty(), "'{}' chooses among earlier objects, so pass their results with the image",
        property);
  FrameResults results;
  (*this)(image, results, timestamp);
  return results;
}

FrameResults ImageStream::operator()(const StridedImage& image, std::optional<std::int64_t> timestamp) {
  std::vector<std::uint8_t> bytes;
  return (*this)(viewed_or_copied(image, bytes), timestamp);
}

void ImageStream::operator()(const ImageView& image, FrameResults& results,
                             std::optional<std::int64_t> timestamp) {
  driver().process(&image, results, timestamp);
}

void ImageStream::operator()(const StridedImage& image, FrameResults& results,
                             std::optional<std::int64_t> timestamp) {
  std::vector<std::uint8_t> bytes;
  (*this)(viewed_or_copied(image, bytes), results, timestamp);
}

}  // namespace ocellus
