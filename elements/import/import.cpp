// ocellusimport: reads results from GStreamer's standard metas (GstVideoRegionOfInterestMeta and
// GstAnalyticsRelationMeta), or replays them from a JSON Lines file.
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/import/results_file.hpp"
#include "elements/meta/geometry.hpp"
#include "elements/meta/stale_metas.hpp"
#include "elements/meta/standard/adopt.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "models/results/editing.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Adds the replayed results to `results`, renumbering their regions so that the ids do not collide.
void merge(FrameResults replayed, FrameResults& results) {
  std::map<int, int> new_ids{{0, 0}};
  const std::size_t first = results.objects.size();
  for (Object& object : replayed.objects) {
    const int old_id = object.region_id;
    new_ids.emplace(old_id, results.add(std::move(object)).region_id);
  }
  for (std::size_t i = first; i < results.objects.size(); ++i) {
    results.objects[i].parent_id = new_ids[results.objects[i].parent_id];
  }
  for (Event& event : replayed.events) {
    event.region_id = new_ids[event.region_id];
    results.events.push_back(std::move(event));
  }
  results.zones.insert(results.zones.end(), replayed.zones.begin(), replayed.zones.end());
  update(results.description, std::move(replayed.description));
  results.analysed = results.analysed && replayed.analysed;
}

class Import : public SyncElement {
 public:
  static constexpr ElementInfo info{
      "import", "Ocellus importer",
      "Reads results from GStreamer's region and analytics metas, or replays them from a file", Media::any};
  struct Settings {
    std::filesystem::path file;
    std::string stream;
    std::string run;
  };
  struct Setup {
    /// Null if the element reads metas instead of a file.
    std::shared_ptr<const ResultsFile> results_file;
    std::string stream;
    std::string run;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("file", &Settings::file,
              "A JSON Lines file from ocelluspublish, to replay by frame number instead of reading metas");
    table.add("stream", &Settings::stream,
              "The stream in the file to replay; by default the one with this stream's name, or the file's "
              "only stream");
    table.add(
        "run", &Settings::run,
        "The run to replay from a camera's JSON file: its id, or its place in the file from 1; by default "
        "the last");
  }

  static Setup prepare(const Settings& settings) {
    if (settings.file.empty()) {
      check(settings.stream.empty(), "'stream' chooses among the lines of a file, so set 'file' too");
      check(settings.run.empty(), "'run' chooses among the lines of a file, so set 'file' too");
      return {};
    }
    const std::shared_ptr<const ResultsFile> results_file = ResultsFile::shared(settings.file);
    const std::string stream = settings.stream.empty() ? "" : results_file->stream_for(settings.stream, true);
    results_file->expect_run(stream, settings.run);
    return {results_file, stream, settings.run};
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    // The imported class and event names are not known in advance, which is what `is_open` declares.
    contract.gives[ResultKind::objects].is_open = true;
    contract.gives[ResultKind::tracks].is_open = true;
    contract.gives[ResultKind::events].is_open = !settings.file.empty();
    if (!setup.results_file || !setup.stream.empty()) return;
    contract.expect_stream = [file = setup.results_file, run = setup.run](const std::string& stream) {
      file->find_run(file->stream_for(stream, false), run);
    };
  }

  Import(Setup setup, GstElement* element)
      : setup_(std::move(setup)),
        file_(setup_.results_file ? setup_.results_file->open() : std::ifstream()),
        element_(element),
        missing_detector_(
            element,
            "no frame has come with a region or analytics meta, so each counts as empty; put a detector "
            "before this, or set 'file'") {
    const auto& file = setup_.results_file;
    if (!file) return;
    Log(element).info("replaying {}, which has results for {} frames", file->path().string(),
                      file->frame_count());
    if (const std::int64_t line = file->first_cut_line(); line != 0) {
      post_warning(element, bus_code_for(ErrorKind::format),
                   message("{}:{}: lines that were cut short are left out", file->path().string(), line));
    }
  }

  void process(const Frame& frame) override {
    // A frame with no line in the file, or with no meta, counts as one in which a detector found nothing.
    frame.edit_results().searched = true;
    setup_.results_file ? replay(frame) : read_metas(frame);
  }

 private:
  void read_metas(const Frame& frame) {
    if (frame.video == nullptr)
      fail_as(ErrorKind::format, "without a 'file', expected raw video, whose metas can be read");
    const StandardResults found = read_standard_metas(frame);
    missing_detector_.note(found.present);
    if (!found.problem.empty() && !std::exchange(has_warned_, true))
      post_warning(element_, bus_code_for(ErrorKind::format), found.problem);
    adopt_standard_results(found, frame);
    // An upstream element may have dropped the metas, or moved the pixels without updating them. `place` says
    // where, as in "after rotate".
    const std::string place = cause_of_stale_metas(frame.buffer);
    if (!place.empty() && !std::exchange(has_warned_of_stale_metas_, true)) {
      post_warning(
          element_, bus_code_for(ErrorKind::format),
          message("region and analytics metas are missing or misplaced {}, so redacting objects covers "
                  "whole frames; import them earlier",
                  place));
    }
    if (place.empty() && found.is_complete) return;
    // Some objects may be missing, so tell ocellusredact to cover the whole frame.
    Geometry geometry = geometry_of(frame.buffer);
    geometry.has_lost_objects = true;
    set_geometry(frame.buffer, std::move(geometry));
  }

  void replay(const Frame& frame) {
    const FrameResults& now = frame.results();
    const ResultsFile& results_file = *setup_.results_file;
    if (stream_of_run_ != now.stream) choose_run(now.stream);
    if (run_ == nullptr) return;
    // The file's positions refer to the source's picture, which may have been scaled or cropped since.
    const Geometry geometry = geometry_of(frame.buffer);
    auto replayed =
        results_file.results(file_, *run_, now.frame, geometry.source.width, geometry.source.height);
    if (!replayed) return;
    // Audio has a width of 0, and no positions to map.
    if (now.width > 0) geometry.place(*replayed);
    merge(std::move(*replayed), frame.edit_results());
  }

  void choose_run(const std::string& own_stream) {
    const ResultsFile& results_file = *setup_.results_file;
    const std::string stream =
        setup_.stream.empty() ? results_file.stream_for(own_stream, false) : setup_.stream;
    run_ = results_file.find_run(stream, setup_.run);
    stream_of_run_ = own_stream;
    if (const std::size_t runs = results_file.run_count(stream); runs > 1 && setup_.run.empty()) {
      post_warning(
          element_, bus_code_for(ErrorKind::format),
          message("{} has {} runs of the stream '{}', so the last is replayed; set 'run' to choose one",
                  results_file.path().string(), runs, stream));
    }
  }

  Setup setup_;
  std::ifstream file_;
  /// The name of the frames' stream, and the run that was chosen for it. The run is null for an empty file.
  std::optional<std::string> stream_of_run_;
  const ResultsFile::Run* run_ = nullptr;
  GstElement* element_;
  MissingUpstreamWarning missing_detector_;
  bool has_warned_ = false;
  bool has_warned_of_stale_metas_ = false;
};

}  // namespace

ElementClass import_element() { return describe_element<Import>(); }

}  // namespace ocellus
