#include "pipeline/http/metrics_collector.hpp"

#include <algorithm>
#include <utility>

#include "ocellus/meta.hpp"

namespace ocellus::pipeline {
namespace {

using Seconds = std::chrono::duration<double>;
using BufferWatch = std::function<void(GstBuffer*)>;

constexpr std::chrono::seconds rate_window{5};
/// Bounds the list of frames being timed. A frame that a step drops or restamps never matches at the exit
/// pad, so its entry is removed when a later frame comes out or when the list is full.
constexpr std::size_t max_frames_in_flight = 4096;

void watch_buffers(GstPad* pad, BufferWatch watch) {
  const auto probe = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    (*static_cast<BufferWatch*>(data))(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, probe, new BufferWatch(std::move(watch)),
                    [](gpointer data) { delete static_cast<BufferWatch*>(data); });
}

ModelMetrics stats_of(GstElement* element, RecentShare& share) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  const Ref<GstStructure> owned(stats);
  ModelMetrics metrics;
  double computed = 0;
  gst_structure_get(stats, "inferences", G_TYPE_UINT64, &metrics.inferences,  //
                    "computed", G_TYPE_DOUBLE, &computed,                     //
                    "mean-batch", G_TYPE_DOUBLE, &metrics.mean_batch,         //
                    "largest-batch", G_TYPE_INT, &metrics.largest_batch, nullptr);
  share.update(metrics.inferences, computed, RecentShare::Clock::now());
  metrics.computed_share = share.value();
  return metrics;
}

}  // namespace

void LatencyHistogram::add(double latency) {
  ++counts.at(static_cast<std::size_t>(std::ranges::lower_bound(bounds, latency) - bounds.begin()));
  seconds += latency;
}

void RecentShare::update(std::uint64_t inferences, double computed, Clock::time_point now) {
  if (inferences == totals_.back().inferences) return;
  totals_.push_back({now, inferences, computed});
  while (totals_[1].time < now - rate_window) totals_.pop_front();
}

std::optional<double> RecentShare::value() const {
  if (totals_.size() < 2) return std::nullopt;
  return (totals_.back().computed - totals_.front().computed) /
         static_cast<double>(totals_.back().inferences - totals_.front().inferences);
}

void MetricsCollector::attach(const PipelineParts& parts) {
  const std::scoped_lock lock(mutex_);
  metrics_.zones.clear();
  metrics_.is_drawn = std::ranges::count(parts.steps, "overlay", &PipelineParts::Part::kind) > 0;

  time_between(parts.decoded, parts.analysed, metrics_.latency);
  for (const PipelineParts::Part& step : parts.steps) attach_to_step(step.name, step.element);
  watch_buffers(parts.analysed, [self = shared_from_this()](GstBuffer* buffer) { self->note_frame(buffer); });
}

void MetricsCollector::time_between(GstPad* entry, GstPad* exit, LatencyHistogram& latencies) {
  using Arrival = std::pair<GstClockTime, Clock::time_point>;
  const auto in_flight = std::make_shared<std::deque<Arrival>>();
  watch_buffers(entry, [self = shared_from_this(), in_flight](GstBuffer* buffer) {
    const std::scoped_lock lock(self->mutex_);
    if (in_flight->size() == max_frames_in_flight) in_flight->pop_front();
    in_flight->emplace_back(GST_BUFFER_PTS(buffer), Clock::now());
  });
  watch_buffers(exit, [self = shared_from_this(), in_flight, &latencies](GstBuffer* buffer) {
    const std::scoped_lock lock(self->mutex_);
    const auto arrival = std::ranges::find(*in_flight, GST_BUFFER_PTS(buffer), &Arrival::first);
    if (arrival == in_flight->end()) return;
    latencies.add(Seconds(Clock::now() - arrival->second).count());
    in_flight->erase(in_flight->begin(), arrival + 1);
  });
}

void MetricsCollector::attach_to_step(const std::string& name, GstElement* element) {
  const Ref<GstPad> entry(gst_element_get_static_pad(element, "sink"));
  const Ref<GstPad> exit(gst_element_get_static_pad(element, "src"));
  if (!entry || !exit) return;
  time_between(entry.get(), exit.get(), metrics_.steps[name]);
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "stats") == nullptr) return;
  watch_buffers(exit.get(), [self = shared_from_this(), element, &total = metrics_.models[name],
                             before = ModelMetrics(), share = RecentShare()](GstBuffer* /*buffer*/) mutable {
    const ModelMetrics now = stats_of(element, share);
    const std::scoped_lock lock(self->mutex_);
    total = {total.inferences + now.inferences - before.inferences, now.mean_batch, now.largest_batch,
             now.computed_share};
    before = now;
  });
}

void MetricsCollector::note_frame(GstBuffer* buffer) {
  const std::scoped_lock lock(mutex_);
  recent_.push_back(Clock::now());
  while (recent_.size() > 2 && recent_.front() < recent_.back() - rate_window) recent_.pop_front();
  const FrameResults* const results = find_results(buffer);
  if (results == nullptr) return;
  for (const Event& event : results->events) ++metrics_.events[{event.type, event.label}];
  for (const Zone& zone : results->zones) metrics_.zones.erase(zone.name);
  for (const Zone& zone : results->zones) {
    // Two steps may count different classes under one name.
    const auto entry = metrics_.zones.try_emplace(zone.name, zone).first;
    entry->second.counts.insert(zone.counts.begin(), zone.counts.end());
  }
}

SourceMetrics MetricsCollector::read() const {
  const std::scoped_lock lock(mutex_);
  SourceMetrics metrics = metrics_;
  if (recent_.size() < 2) return metrics;
  // The rate falls while the next frame is overdue, and is 0 once it is overdue by the whole window.
  const auto intervals = static_cast<double>(recent_.size() - 1);
  const Seconds span = recent_.back() - recent_.front();
  const Seconds overdue = std::max<Seconds>(Clock::now() - recent_.back() - span / intervals, {});
  if (overdue < rate_window) metrics.frames_per_second = intervals / (span + overdue).count();
  return metrics;
}

std::shared_ptr<MetricsCollector> MetricsRegistry::of(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<MetricsCollector>& collector = collectors_[source];
  if (!collector) collector = std::make_shared<MetricsCollector>();
  return collector;
}

void MetricsRegistry::keep_only(const std::function<bool(const std::string& source)>& is_listed) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(collectors_,
                [&](const auto& entry) { return !is_listed(entry.first) && entry.second.use_count() == 1; });
}

}  // namespace ocellus::pipeline
