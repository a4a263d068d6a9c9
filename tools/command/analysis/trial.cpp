#include "tools/command/analysis/trial.hpp"

#include <algorithm>

#include "models/resolve.hpp"
#include "models/support/text.hpp"
#include "tools/command/analysis/frame_folder.hpp"
#include "tools/command/analysis/source_batch.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

using evaluation::Annotation;
using evaluation::Detection;

/// Average precision needs the whole curve. Ultralytics, YOLOX and others score from this confidence up.
constexpr const char* lowest_confidence = "0.001";
/// A detector that finds nothing below this confidence is taken to have a threshold of its own.
constexpr float highest_plausible_floor = 0.02F;
constexpr double default_frame_rate = 25;

/// The boxes are those of the JSON lines: upright, and cut off at the frame's edges.
std::vector<Detection> detections_of(const FrameResults& results) {
  const Box frame = Box::of({0, 0, results.width, results.height});
  std::vector<Detection> found;
  found.reserve(results.objects.size());
  for (const Object& object : results.objects) {
    found.push_back({intersection(object.bounds(), frame), static_cast<std::size_t>(object.label_id),
                     object.confidence, object.track_id});
  }
  return found;
}

evaluation::ClassMatch match_classes(const ModelSteps& steps, const evaluation::Truth& truth,
                                     const evaluation::ClassChoices& choices) {
  check(steps.finds_objects(), "{} finds no objects, and only a detector can be scored", steps.model().name);
  return with_context(
      [&] { return steps.model().name; },
      [&] { return evaluation::ClassMatch(truth, steps.model().decoder.get().labels(), choices); });
}

/// The model is read again, as the elements do not keep its graph.
bool suppresses_in_graph(const std::string& model) {
  return resolve_model({.model = model}).model.count("NonMaxSuppression") > 0;
}

void expect_no_interruption() {
  if (Interruption::requested()) throw RuntimeFailure("interrupted, so there is no score");
}

}  // namespace

Trial::Trial(const std::string& model, const StepOptions& options, const evaluation::Truth& truth,
             const evaluation::ClassChoices& choices, int max_frames)
    : truth_(truth),
      max_frames_(max_frames),
      steps_(model, options),
      classes_(match_classes(steps_, truth, choices)),
      metrics_(classes_.names().size()),
      corners_(truth.format),
      scores_{.model = model, .name = steps_.model().name, .classes = classes_.names()} {
  check(truth.is_video() || !steps_.has_tracker_settings(), "--set: the tracker's keys need a video");
}

ModelScores Trial::run() {
  if (truth_.is_video()) track_in_video();
  ModelSteps sensitive = steps_;
  sensitive.set("threshold", lowest_confidence, "--threshold");
  const pipeline::Config config = sensitive.configure(false);
  if (truth_.is_video()) {
    play_video(config, "detecting", [&](const FrameResults& results) {
      if (results.analysed) score_detections(static_cast<std::size_t>(results.frame), results);
    });
  } else {
    detect_in_pictures(config);
    corners_.expect_no_corners();
  }
  scores_.detection = metrics_.scores(steps_.threshold());
  if (std::ranges::all_of(scores_.detection.classes, [](const auto& each) { return each.objects == 0; }))
    throw RuntimeFailure("no annotated object is in what could be analysed, so there is no score");
  report_doubts();
  return scores_;
}

void Trial::score_detections(std::size_t picture, const FrameResults& results) {
  const std::vector<Annotation> objects = truth_.in_pixels(picture, results.width, results.height);
  const std::vector<Detection> found = detections_of(results);
  for (const Detection& each : found)
    lowest_found_ = std::min(lowest_found_.value_or(each.confidence), each.confidence);
  has_sparse_picture_ |= found.size() < 50;
  corners_.add(objects, results.width, results.height);
  classes_.count_confusions(objects, found);
  metrics_.add(picture, classes_.scored(objects), classes_.scored(found));
  ++scores_.frames;
}

void Trial::detect_in_pictures(const pipeline::Config& config) {
  std::vector<std::size_t> numbers;
  for (const auto& [number, picture] : truth_.pictures) numbers.push_back(number);
  // A picture that is cut short gives a frame before it fails, so it is scored only once it has ended well.
  std::map<std::size_t, FrameResults> pending;
  const auto source_of = [&](std::size_t index) {
    const std::filesystem::path& file = truth_.pictures.at(numbers[index]).file;
    pipeline::Source source = config.sources.front();
    source.name = pipeline::printable_file_name(file.native());
    return pipeline::with_address(source, absolute(truth_.data / file), "");
  };
  const auto on_frame = [&](std::size_t index, const AnalysedFrame& frame) {
    pending.emplace(index, frame.results());
    return true;
  };
  const auto on_end = [&](std::size_t index, const SourceStatus& status) {
    const auto results = pending.extract(index);
    if (!results || !status.error.empty()) return;
    try {
      check(results.mapped().analysed, "the model did not analyse it");
      score_detections(numbers[index], results.mapped());
    } catch (const Error& error) {
      report_error(message("{}: {}", status.name, error.what()));
    }
  };
  const double seconds = run_batch({numbers.size(), source_of, on_frame, on_end, scores_.name + ": "});
  expect_no_interruption();
  scores_.failed = std::ssize(numbers) - scores_.frames;
  scores_.fps = static_cast<double>(scores_.frames) / seconds;
}

double Trial::play_video(const pipeline::Config& config, const std::string& activity,
                         const std::function<void(const FrameResults&)>& use) const {
  pipeline::Source source = config.sources.front();
  source.name = pipeline::printable_file_name(truth_.data.native());
  if (is_directory(truth_.data)) {
    expect_numbered_frames(truth_.data);
    source.properties["sequence"] = truth_.frame_rate > 0 ? truth_.frame_rate : default_frame_rate;
  } else {
    check(is_regular_file(truth_.data), "{}: expected a video in a file", source.name);
  }
  source = pipeline::with_address(source, absolute(truth_.data), "");
  std::int64_t frames = 0;
  const auto on_frame = [&](std::size_t /*index*/, const AnalysedFrame& frame) {
    if (frames == 0) expect_boxes_in_frame(frame.results());
    with_context([&] { return source.name; }, [&] { use(frame.results()); });
    return ++frames != max_frames_;
  };
  SourceStatus status;
  const double seconds = run_batch({1, [&](std::size_t /*index*/) { return source; }, on_frame,
                                    [&](std::size_t /*index*/, const SourceStatus& last) { status = last; },
                                    message("{}, {}: ", scores_.name, activity)});
  expect_no_interruption();
  // After a lost frame, every later one would be compared with another frame's annotations.
  if (!status.error.empty() || status.dropped["decoder"] > 0)
    throw RuntimeFailure(message("{}: not every frame could be read, so there is no score", source.name));
  const auto annotated = static_cast<std::int64_t>(truth_.pictures.rbegin()->first) + 1;
  check(frames == max_frames_ || frames >= annotated,
        "the truth goes on to frame {}, but {} has only {}; to score those, give --frames {}", annotated,
        source.name, frames, frames);
  return static_cast<double>(frames) / seconds;
}

void Trial::expect_boxes_in_frame(const FrameResults& frame) const {
  std::size_t boxes = 0;
  std::size_t outside = 0;
  evaluation::CornerCheck corners(truth_.format);
  for (const auto& [number, picture] : truth_.pictures) {
    if (picture.width > 0) return;
    boxes += picture.objects.size();
    corners.add(picture.objects, frame.width, frame.height);
    for (const Annotation& each : picture.objects)
      outside += intersection(each.box, Box::of({0, 0, frame.width, frame.height})).empty() ? 1 : 0;
  }
  check(10 * outside <= boxes,
        "{} of the truth's {} boxes lie outside the video's {}x{}; if they were drawn at another size, state "
        "it as "
        "imWidth and imHeight in seqinfo.ini",
        outside, boxes, frame.width, frame.height);
  corners.expect_no_corners();
}

void Trial::track_in_video() {
  if (is_directory(truth_.data) && truth_.frame_rate <= 0)
    report_error(message("there is no seqinfo.ini with a frameRate, so {} is assumed", default_frame_rate));
  ModelSteps steps = steps_;
  steps.set("classes", detail::list_text(classes_.model_classes()), "--classes");
  evaluation::TrackingMetrics metrics;
  const auto annotated = static_cast<std::int64_t>(truth_.pictures.rbegin()->first) + 1;
  std::int64_t later_frames_with_tracks = 0;
  std::int64_t frames = 0;
  scores_.fps = play_video(steps.configure(true), "tracking", [&](const FrameResults& results) {
    std::vector<Detection> tracks = classes_.scored(detections_of(results));
    std::erase_if(tracks, [](const Detection& each) { return each.track_id == 0; });
    const auto number = static_cast<std::size_t>(results.frame);
    metrics.add(classes_.scored(truth_.in_pixels(number, results.width, results.height)), tracks);
    if (++frames > annotated && !tracks.empty()) ++later_frames_with_tracks;
  });
  check(max_frames_ > 0 || later_frames_with_tracks <= std::max<std::int64_t>(5, frames / 50),
        "the truth ends at frame {0}, but objects are tracked in {1} later frames. If those are not "
        "annotated, give "
        "--frames {0}; if they are empty, give --frames {2}",
        annotated, later_frames_with_tracks, frames);
  scores_.tracking = metrics.scores();
}

void Trial::report_doubts() const {
  const std::vector<std::string> confusions = classes_.confusions();
  if (classes_.is_by_number() && classes_.is_mostly_confused()) {
    fail(
        "{}: the truth's class numbers are not the model's, as most objects were found as another "
        "class{}.\nName "
        "the classes with {}, or pair them with --match",
        scores_.name, confusions.empty() ? "" : ": " + confusions.front(),
        truth_.names.empty() ? "--names" : "--labels-file");
  }
  if (classes_.is_by_number()) {
    report_error(message("{}: classes are paired by number, as the {} has no names for them", scores_.name,
                         truth_.names.empty() ? "truth" : "model"));
  }
  for (const std::string& line : confusions) report_error(message("{}: warning: {}", scores_.name, line));
  if (lowest_found_ && *lowest_found_ > highest_plausible_floor &&
      (has_sparse_picture_ || suppresses_in_graph(scores_.model))) {
    report_error(
        message("{}: warning: no detection has a confidence below {:.2f}, so the model seems to have a "
                "threshold built "
                "in, which lowers its mAP. Export it without suppression, or with a threshold of {}",
                scores_.name, *lowest_found_, lowest_confidence));
  }
  if (scores_.detection.mean.ap50 < 0.02) {
    report_error(
        message("{}: warning: almost nothing matches. `ocellus detect --save` shows what the model finds; "
                "if that is right, the truth is of other pictures or in another format",
                scores_.name));
  }
  if (scores_.failed > 0) {
    report_error(message("{}: the scores leave out {} of the {} pictures", scores_.name, scores_.failed,
                         truth_.pictures.size()));
  }
}

}  // namespace ocellus::command
