#include "elements/packets/copy_element.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "elements/base/instance.hpp"
#include "elements/meta/pads.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/launch/launch.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool is_of_kind(GstElement* element, std::string_view kind) {
  const Instance* const instance = Instance::find(element);
  return instance != nullptr && instance->type().info.name == kind;
}

/// The ocellussrc that feeds the element, or null if there is none, or streams merge on the way.
Ref<GstElement> ocellussrc_of(GstElement* element) {
  for (Ref<GstPad> pad(gst_element_get_static_pad(element, "sink")); pad;) {
    Ref<GstElement> parent(gst_pad_get_parent_element(pad.get()));
    if (parent && is_of_kind(parent.get(), "src")) return parent;
    std::vector<Ref<GstPad>> upstream = next_pads(pad.get(), false);
    pad = upstream.size() == 1 ? std::move(upstream.front()) : nullptr;
  }
  return nullptr;
}

bool is_redacted_anywhere(GstElement* source) {
  Ref<GstObject> top(GST_OBJECT(gst_object_ref(source)));
  while (GstObject* const parent = gst_object_get_parent(top.get())) top.reset(parent);
  return std::ranges::any_of(elements_in(GST_ELEMENT(top.get())), [&](const Ref<GstElement>& element) {
    return is_of_kind(element.get(), "redact") && ocellussrc_of(element.get()).get() == source;
  });
}

}  // namespace

CopyElement::CopyElement(const CopyPlan& plan, GstElement* element)
    : plan_(plan),
      element_(element),
      sink_(gst_element_get_static_pad(element, "sink")),
      recorder_(std::make_shared<Recorder>(plan, stream_name_of(element), GST_OBJECT_NAME(element))) {
  // A bin starts its source last, so no packet is missed.
  follow_source();
}

CopyElement::~CopyElement() { finish(); }

bool CopyElement::follow_source() {
  const Ref<GstElement> source = ocellussrc_of(element_);
  if (!source) return false;
  if (!plan_.allows_unredacted() && is_redacted_anywhere(source.get())) {
    fail_as(ErrorKind::settings,
            "copied video cannot be redacted: set redact=false to keep what ocellusredact hides");
  }
  feed_ = PacketFeed::of(source.get());
  recorder_->start(feed_);
  return true;
}

void CopyElement::follow_input(const Frame& frame) {
  if (frame.video != nullptr) {
    fail_as(
        ErrorKind::format,
        "raw video has no packets to copy: read the stream with ocellussrc, or put this before the decoder");
  }
  feed_ = PacketFeed::of(element_);
  recorder_->start(feed_);
  tap_.emplace(feed_);
}

void CopyElement::process(const Frame& frame) {
  if (!feed_ && !follow_source()) follow_input(frame);
  if (tap_) tap_->push(sink_.get(), frame.buffer, !frame.results().run.empty());
  if (!frame.results().events.empty()) plan_.name_clips(frame.edit_results());
  recorder_->on_frame(frame.buffer, frame.time);
  if (!frame.results().run.empty()) recorder_->wait_for_clips();
  post_report();
}

void CopyElement::end_of_stream() {
  if (tap_) tap_->drain();
  finish();
  post_report();
}

void CopyElement::finish() {
  recorder_->close();
  while (!recorder_->wait_until(Recorder::Clock::now() + std::chrono::seconds(1)))
    recorder_->abandon_if_stuck();
}

void CopyElement::post_report() {
  if (const PacketFeed::Problem problem = feed_ ? feed_->problem() : PacketFeed::Problem();
      !problem.text.empty() && !problem.is_outage)
    fail_as(ErrorKind::format, "{}", problem.text);
  const Recorder::Report report = recorder_->poll();
  const BusCode code = bus_code_for(ErrorKind::write);
  if (!report.failure.empty()) post_warning(element_, code, report.failure);
  for (const std::string& warning : report.warnings) post_warning(element_, code, warning);
  if (report.has_recovered) post_info(element_, code, "video is being written again");
  if (report.lost > 0 && std::exchange(lost_, lost_ + report.lost) == 0 && !plan_.makes_clips())
    post_warning(element_, code, "frames are lost, as the disk does not take them");
  if (report.status.state == OutputStatus::State::failed)
    fail_as(ErrorKind::write, "{}", report.status.error);
}

}  // namespace ocellus
