#include "pipeline/api/function_step.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "elements/meta/stream.hpp"
#include "elements/support/errors.hpp"
#include "models/results/events.hpp"
#include "models/results/validation.hpp"
#include "models/support/application_error.hpp"
#include "pipeline/api/analysed_frame.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

void expect_valid_results(const FrameResults& results) {
  expect_consistent(results.description);
  for (const Object& object : results.objects) {
    const Box& box = object.box;
    check(is_finite(object),
          "expected finite numbers, found a '{}' at ({}, {}, {}, {}) with the confidence {}", object.label,
          box.x0, box.y0, box.x1, box.y1, object.confidence);
    expect_consistent(object.description);
  }
}

/// Gives new and copied objects ids of their own, and clears what refers to objects that were dropped.
/// Returns whether any object is new.
bool renumber_objects(FrameResults& results, const FrameResults& before) {
  std::set<int> known;
  for (const Object& object : before.objects) known.insert(object.region_id);
  const auto is_new = [&](const Object& object) { return !known.contains(object.region_id); };
  const bool has_new = std::ranges::any_of(results.objects, is_new);
  std::erase_if(results.objects, [&](const Object& object) { return is_new(object) && object.box.empty(); });

  std::set<int> kept;
  for (Object& object : results.objects) {
    if (object.region_id <= 0 || !kept.insert(object.region_id).second) object.region_id = 0;
  }
  for (Event& event : results.events) {
    if (!kept.contains(event.region_id)) event.region_id = 0;
  }
  int next = 1;
  for (Object& object : results.objects) {
    if (!kept.contains(object.parent_id) || object.parent_id == object.region_id) object.parent_id = 0;
    if (object.region_id != 0) continue;
    // Tensors may still refer to the id of a dropped object.
    while (kept.contains(next) || known.contains(next)) ++next;
    object.region_id = next++;
  }
  return has_new;
}

class FunctionStep {
 public:
  FunctionStep(GstElement* element, std::string name, StepFunction function,
               const std::atomic<bool>& is_stopping)
      : element_(element),
        name_(std::move(name)),
        function_(std::move(function)),
        is_stopping_(is_stopping),
        stream_(element) {}

  GstPadProbeReturn on_data(GstPad* pad, GstPadProbeInfo* info) {
    if (GST_IS_EVENT(info->data)) {
      GstEvent* const event = GST_PAD_PROBE_INFO_EVENT(info);
      if (is_serialized(event)) guarded(element_, [&] { stream_.follow(event); });
      return GST_PAD_PROBE_OK;
    }
    Ref<GstBuffer> buffer(GST_PAD_PROBE_INFO_BUFFER(info));
    bool passes = false;
    has_failed_ = has_failed_ || !guarded(element_, [&] { passes = process(pad, buffer); });
    info->data = passes ? buffer.release() : nullptr;
    if (passes) return GST_PAD_PROBE_OK;
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = has_failed_ ? GST_FLOW_ERROR : GST_FLOW_OK;
    return GST_PAD_PROBE_HANDLED;
  }

 private:
  /// Returns whether the frame goes on.
  bool process(GstPad* pad, Ref<GstBuffer>& buffer) {
    buffer.reset(gst_buffer_make_writable(buffer.release()));
    stream_.next_frame(buffer.get());
    std::optional<FrameResults> results = call(frame_between_steps(pad, buffer.get()));
    if (!results) return false;
    // The buffer is shared again if the function has kept the frame.
    buffer.reset(gst_buffer_make_writable(buffer.release()));
    edit_results(buffer.get()) = std::move(*results);
    return true;
  }

  std::optional<FrameResults> call(const AnalysedFrame& frame) {
    FrameResults results = frame.results();
    const std::string context = message("the function '{}', on frame {}", name_, results.frame);
    try {
      function_(results, frame);
    } catch (const Cancelled& error) {
      if (is_stopping_) return std::nullopt;
      throw ApplicationError(message("{}: {}", context, error.what()), std::current_exception());
    } catch (const std::exception& error) {
      throw ApplicationError(message("{}: {}", context, error.what()), std::current_exception());
    } catch (...) {
      throw ApplicationError(context + ": it threw something that is not a std::exception",
                             std::current_exception());
    }
    try {
      expect_valid_results(results);
    } catch (const Error& error) {
      const Error mistake(message("{}: {}", context, error.what()));
      throw ApplicationError(mistake.what(), std::make_exception_ptr(mistake));
    }
    complete(results, frame);
    return results;
  }

  void complete(FrameResults& results, const AnalysedFrame& frame) {
    const FrameResults& before = frame.results();
    // Later steps rely on these to identify the frame and to place its results.
    std::tie(results.stream, results.frame, results.run, results.width, results.height) =
        std::tie(before.stream, before.frame, before.run, before.width, before.height);
    finds_objects_ |= renumber_objects(results, before);
    results.searched |= finds_objects_;
    for (Event& event : results.events) {
      if (event.id.empty() && event.start == 0 && event.end == 0)
        event.start = event.end = frame.timestamp().value_or(0);
    }
    assign_event_ids(results);
  }

  GstElement* const element_;
  const std::string name_;
  const StepFunction function_;
  const std::atomic<bool>& is_stopping_;
  Stream stream_;
  /// Once a function has added an object it counts as a detector, so that a frame to which it adds none is
  /// known to have none. Until then a `redact` with no other detector covers whole frames.
  bool finds_objects_ = false;
  bool has_failed_ = false;
};

}  // namespace

void attach_function(GstElement* element, std::string name, StepFunction function,
                     const std::atomic<bool>& is_stopping) {
  const auto probe = [](GstPad* pad, GstPadProbeInfo* info, gpointer step) {
    return static_cast<FunctionStep*>(step)->on_data(pad, info);
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(element, "sink"));
  gst_pad_add_probe(
      pad.get(),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM), probe,
      new FunctionStep(element, std::move(name), std::move(function), is_stopping),
      [](gpointer step) { delete static_cast<FunctionStep*>(step); });
}

}  // namespace ocellus::pipeline
