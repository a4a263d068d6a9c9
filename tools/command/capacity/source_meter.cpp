#include "tools/command/capacity/source_meter.hpp"

#include <algorithm>

#include "elements/support/launch/launch.hpp"
#include "ocellus/meta.hpp"
#include "pipeline/build/chains.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {
namespace {

constexpr std::chrono::seconds warm_up_time{1};

double in_seconds(std::chrono::nanoseconds time) { return std::chrono::duration<double>(time).count(); }

double drops_at(const std::string& where, const SourceStatus& first, const SourceStatus& last) {
  const auto count = [&](const SourceStatus& status) {
    return status.dropped.contains(where) ? status.dropped.at(where) : 0;
  };
  return static_cast<double>(count(last) - count(first));
}

/// `frames` took `time`, which is scaled up to every frame that the source gives.
PartCost part_cost(std::string name, std::chrono::nanoseconds time, double frames, const SourceCost& source) {
  return {std::move(name), in_seconds(time), in_seconds(time) / std::max(frames, 1.0) * source.fps};
}

}  // namespace

void SourceMeter::attach(const pipeline::PipelineParts& parts) {
  const std::scoped_lock lock(mutex_);
  models_.clear();
  for (std::size_t index = 0; index < source_.steps.size(); ++index) {
    Ref<GstElement>& step =
        models_.emplace_back(element_named(parts.pipeline, pipeline::step_name({}, index)));
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(step.get()), "stats") == nullptr) step.reset();
  }
  const auto decoded = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
    static_cast<SourceMeter*>(self)->on_decoded(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  const auto analysed = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
    static_cast<SourceMeter*>(self)->on_analysed(info);
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(parts.decoded, GST_PAD_PROBE_TYPE_BUFFER, decoded, this, nullptr);
  gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_BUFFER, analysed, this, nullptr);
  gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, analysed, this, nullptr);
}

void SourceMeter::on_decoded(GstBuffer* buffer) {
  std::unique_lock lock(mutex_);
  std::chrono::nanoseconds position = position_;
  if (GST_BUFFER_PTS_IS_VALID(buffer)) {
    if (buffer->pts > latest_timestamp_)
      position += std::chrono::nanoseconds(buffer->pts - latest_timestamp_);
    latest_timestamp_ = buffer->pts;
  }
  // Only the frames of a live source have a `run` id.
  if (const FrameResults* results = find_results(buffer); results == nullptr || results->run.empty()) {
    if (frames_ == 0) origin_ = Clock::now();
    changed_.wait(lock, [&] { return !is_warm_locked() || first_ || is_released_; });
    changed_.wait_until(lock, origin_ + position, [&] { return is_released_; });
  }
  position_ = position;
  ++frames_;
}

void SourceMeter::on_analysed(GstPadProbeInfo* info) {
  std::unique_lock lock(mutex_);
  if (GST_IS_BUFFER(info->data)) {
    if (!first_analysed_) first_analysed_ = position_;
  } else if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS) {
    has_ended_ = true;
    changed_.wait(lock, [&] { return is_released_; });
  }
}

bool SourceMeter::is_warm_locked() const {
  return first_analysed_ && position_ >= *first_analysed_ + warm_up_time;
}

bool SourceMeter::is_warm() const {
  const std::scoped_lock lock(mutex_);
  return is_warm_locked();
}

bool SourceMeter::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return has_ended_;
}

void SourceMeter::start(const SourceStatus& status) {
  const std::scoped_lock lock(mutex_);
  first_ = totals_locked(status);
  was_warm_ = is_warm_locked();
  origin_ = Clock::now() - position_;
  changed_.notify_all();
}

void SourceMeter::release() {
  const std::scoped_lock lock(mutex_);
  is_released_ = true;
  changed_.notify_all();
}

SourceMeter::Totals SourceMeter::totals_locked(const SourceStatus& status) const {
  Totals totals{frames_, position_, status, accounts_.reading.total()};
  for (const CpuAccount& step : accounts_.steps) totals.steps.push_back(step.total());
  for (const CpuAccount& output : accounts_.outputs) totals.outputs.push_back(output.total());
  for (const Ref<GstElement>& element : models_) {
    ModelTotals& model = totals.models.emplace_back();
    if (!element) continue;
    GstStructure* stats = nullptr;
    g_object_get(element.get(), "stats", &stats, nullptr);
    gst_structure_get(Ref<GstStructure>(stats).get(), "frames", G_TYPE_UINT64, &model.frames,  //
                      "skipped", G_TYPE_UINT64, &model.skipped,                                //
                      "inferences", G_TYPE_UINT64, &model.inferences,                          //
                      "computed", G_TYPE_DOUBLE, &model.computed, nullptr);
  }
  return totals;
}

std::string SourceMeter::problem_locked(const Totals& last) const {
  if (!last.status.error.empty()) return last.status.error;
  for (const OutputStatus& output : last.status.outputs) {
    if (!output.error.empty()) return message("the output {} failed: {}", output.name, output.error);
  }
  if (last.status.reconnects != first_->status.reconnects) return "it reconnected during the measurement";
  if (was_warm_ && last.position > first_->position) return "";
  if (has_ended_) return "it is too short, as its first second counts as start-up";
  return was_warm_ ? "no frame came during the measurement" : "it did not start in time";
}

SourceCost SourceMeter::stop(const SourceStatus& status) {
  const std::scoped_lock lock(mutex_);
  const Totals last = totals_locked(status);
  SourceCost cost{.name = source_.name, .error = problem_locked(last)};
  if (!cost.error.empty()) return cost;
  const double dropped = drops_at("source", first_->status, last.status);
  cost.frames = last.frames - first_->frames;
  cost.seconds = in_seconds(last.position - first_->position);
  const double decoded = static_cast<double>(cost.frames) + dropped;
  cost.fps = decoded / cost.seconds;
  cost.is_overloaded = dropped > 0;
  cost.reading = part_cost("reading", last.reading - first_->reading, decoded, cost);
  add_steps(last, cost);
  add_outputs(last, cost);
  return cost;
}

void SourceMeter::add_steps(const Totals& last, SourceCost& cost) const {
  for (std::size_t index = 0; index < last.steps.size(); ++index) {
    const ModelTotals& before = first_->models[index];
    const ModelTotals& after = last.models[index];
    const auto skipped = static_cast<double>(after.skipped - before.skipped);
    const auto inferences = static_cast<double>(after.inferences - before.inferences);
    auto frames = static_cast<double>(cost.frames);
    if (skipped > 0) {
      // A model may run on only some frames, or many times on each.
      const double analysed =
          std::min(inferences, static_cast<double>(after.frames - before.frames) - skipped);
      frames *= std::max(analysed, 1.0) / (std::max(analysed, 1.0) + skipped);
      cost.is_overloaded = true;
    }
    PartCost& step = cost.steps.emplace_back(
        part_cost(source_.steps[index].name, last.steps[index] - first_->steps[index], frames, cost));
    if (inferences > 0) step.computed_share = (after.computed - before.computed) / inferences;
  }
}

void SourceMeter::add_outputs(const Totals& last, SourceCost& cost) const {
  for (std::size_t number = 0; number < std::min(last.outputs.size(), last.status.outputs.size()); ++number) {
    const std::string& name = last.status.outputs[number].name;
    const double dropped = drops_at(name, first_->status, last.status);
    cost.is_overloaded |= dropped > 0;
    cost.outputs.push_back(part_cost(name, last.outputs[number] - first_->outputs[number],
                                     static_cast<double>(cost.frames) - dropped, cost));
  }
}

}  // namespace ocellus::command
