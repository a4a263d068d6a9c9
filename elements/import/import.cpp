// ocellusimport: reads results from GStreamer's standard metas, or replays them from a JSON Lines file.
#include <utility>

#include "elements/base/sync_element.hpp"
#include "elements/import/results_file.hpp"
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
  };
  struct Setup {
    /// Null if the element reads metas instead of a file.
    std::shared_ptr<const ResultsFile> results_file;
    std::string stream;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("file", &Settings::file,
              "A JSON Lines file from ocelluspublish, to replay by frame number instead of reading metas");
    table.add("stream", &Settings::stream,
              "The stream in the file to replay; by default the one with this stream's name, or the file's "
              "only stream");
  }

  static Setup prepare(const Settings& settings) {
    if (settings.file.empty()) {
      check(settings.stream.empty(), "'stream' chooses among the lines of a file, so set 'file' too");
      return {};
    }
    auto results_file = std::make_shared<const ResultsFile>(settings.file);
    return {results_file, settings.stream.empty() ? "" : results_file->stream_for(settings.stream, true)};
  }

  Import(Setup setup, GstElement* element)
      : setup_(std::move(setup)),
        file_(setup_.results_file ? setup_.results_file->open() : std::ifstream()),
        element_(element),
        missing_detector_(
            element,
            "no frame has come with a region or analytics meta, so each counts as empty; put a detector "
            "before this, or set 'file'") {
    if (const auto& file = setup_.results_file)
      Log(element).info("replaying {}, which has results for {} frames", file->path().string(),
                        file->frame_count());
  }

  void process(const Frame& frame) override {
    // A frame with no line in the file, or with no meta, counts as searched and empty.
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
  }

  void replay(const Frame& frame) {
    const FrameResults& now = frame.results();
    const ResultsFile& results_file = *setup_.results_file;
    const std::string stream =
        setup_.stream.empty() ? results_file.stream_for(now.stream, false) : setup_.stream;
    if (auto replayed = results_file.results(file_, stream, now.frame, now.width, now.height)) {
      merge(std::move(*replayed), frame.edit_results());
    }
  }

  Setup setup_;
  std::ifstream file_;
  GstElement* element_;
  MissingUpstreamWarning missing_detector_;
  bool has_warned_ = false;
};

}  // namespace

ElementClass import_element() { return describe_element<Import>(); }

}  // namespace ocellus
