#include "pipeline/http/meter.hpp"

#include <algorithm>
#include <utility>

#include "ocellus/meta.hpp"

namespace ocellus::pipeline {
namespace {

using Seconds = std::chrono::duration<double>;
using BufferWatch = std::function<void(GstBuffer*)>;

constexpr std::chrono::seconds rate_window{5};
/// Frames that a step drops or restamps are forgotten when a later one comes out, or after this many.
constexpr std::size_t max_frames_under_way = 4096;

void watch_buffers(GstPad* pad, BufferWatch watch) {
  const auto probe = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    (*static_cast<BufferWatch*>(data))(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, probe, new BufferWatch(std::move(watch)),
                    [](gpointer data) { delete static_cast<BufferWatch*>(data); });
}

ModelReading stats_of(GstElement* element) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  const Ref<GstStructure> owned(stats);
  ModelReading reading;
  gst_structure_get(stats, "skipped", G_TYPE_UINT64, &reading.skipped,  //
                    "inferences", G_TYPE_UINT64, &reading.inferences,   //
                    "mean-batch", G_TYPE_DOUBLE, &reading.mean_batch,   //
                    "largest-batch", G_TYPE_INT, &reading.largest_batch, nullptr);
  return reading;
}

}  // namespace

void Latencies::add(double latency) {
  ++counts.at(static_cast<std::size_t>(std::ranges::lower_bound(bounds, latency) - bounds.begin()));
  seconds += latency;
}

void Meter::attach(const PipelineParts& parts) {
  const std::scoped_lock lock(mutex_);
  const auto zones = std::ranges::find(parts.steps, "zones", &PipelineParts::Part::kind);
  reading_.zones_step = zones != parts.steps.end() ? zones->name : "";
  reading_.zones.clear();
  reading_.is_drawn = std::ranges::count(parts.steps, "overlay", &PipelineParts::Part::kind) > 0;

  time_between(parts.decoded, parts.analysed, reading_.latency);
  for (const PipelineParts::Part& step : parts.steps) attach_to_step(step.name, step.element);
  watch_buffers(parts.analysed, [self = shared_from_this()](GstBuffer* buffer) { self->note_frame(buffer); });
}

void Meter::time_between(GstPad* entry, GstPad* exit, Latencies& latencies) {
  using Arrival = std::pair<GstClockTime, Clock::time_point>;
  const auto under_way = std::make_shared<std::deque<Arrival>>();
  watch_buffers(entry, [self = shared_from_this(), under_way](GstBuffer* buffer) {
    const std::scoped_lock lock(self->mutex_);
    if (under_way->size() == max_frames_under_way) under_way->pop_front();
    under_way->emplace_back(GST_BUFFER_PTS(buffer), Clock::now());
  });
  watch_buffers(exit, [self = shared_from_this(), under_way, &latencies](GstBuffer* buffer) {
    const std::scoped_lock lock(self->mutex_);
    const auto arrival = std::ranges::find(*under_way, GST_BUFFER_PTS(buffer), &Arrival::first);
    if (arrival == under_way->end()) return;
    latencies.add(Seconds(Clock::now() - arrival->second).count());
    under_way->erase(under_way->begin(), arrival + 1);
  });
}

void Meter::attach_to_step(const std::string& name, GstElement* element) {
  const Ref<GstPad> entry(gst_element_get_static_pad(element, "sink"));
  const Ref<GstPad> exit(gst_element_get_static_pad(element, "src"));
  if (!entry || !exit) return;
  time_between(entry.get(), exit.get(), reading_.steps[name]);
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "stats") == nullptr) return;
  watch_buffers(exit.get(), [self = shared_from_this(), element, &total = reading_.models[name],
                             before = ModelReading()](GstBuffer* /*buffer*/) mutable {
    const ModelReading now = stats_of(element);
    const std::scoped_lock lock(self->mutex_);
    total = {total.skipped + now.skipped - before.skipped,
             total.inferences + now.inferences - before.inferences, now.mean_batch, now.largest_batch};
    before = now;
  });
}

void Meter::note_frame(GstBuffer* buffer) {
  const std::scoped_lock lock(mutex_);
  recent_.push_back(Clock::now());
  while (recent_.size() > 2 && recent_.front() < recent_.back() - rate_window) recent_.pop_front();
  const FrameResults* const results = find_results(buffer);
  if (results == nullptr) return;
  for (const Event& event : results->events) ++reading_.events[{event.type, event.label}];
  for (const Zone& zone : results->zones) {
    for (Point& point : (reading_.zones[zone.name] = zone).points) {
      point = {point.x / static_cast<float>(results->width), point.y / static_cast<float>(results->height)};
    }
  }
}

Reading Meter::read() const {
  const std::scoped_lock lock(mutex_);
  Reading reading = reading_;
  if (recent_.size() < 2) return reading;
  // A frame that is overdue counts against the rate, and a long silence is a rate of 0.
  const auto steps = static_cast<double>(recent_.size() - 1);
  const Seconds span = recent_.back() - recent_.front();
  const Seconds overdue = std::max<Seconds>(Clock::now() - recent_.back() - span / steps, {});
  if (overdue < rate_window) reading.frames_per_second = steps / (span + overdue).count();
  return reading;
}

std::shared_ptr<Meter> Meters::of(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Meter>& meter = meters_[source];
  if (!meter) meter = std::make_shared<Meter>();
  return meter;
}

void Meters::keep_only(const std::function<bool(const std::string& source)>& is_listed) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(meters_,
                [&](const auto& entry) { return !is_listed(entry.first) && entry.second.use_count() == 1; });
}

}  // namespace ocellus::pipeline
