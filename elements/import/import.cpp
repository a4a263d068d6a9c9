#include "elements/base/sync_element.hpp"
#include "elements/import/recording.hpp"
#include "models/editing.hpp"

namespace ocellus {
namespace {

/// The recorded regions get ids that are free in `results`.
void merge(FrameResults recorded, FrameResults& results) {
  std::map<int, int> new_ids{{0, 0}};
  const std::size_t first = results.objects.size();
  for (Object& object : recorded.objects) {
    const int old_id = object.region_id;
    new_ids.emplace(old_id, results.add(std::move(object)).region_id);
  }
  for (std::size_t i = first; i < results.objects.size(); ++i) {
    results.objects[i].parent_id = new_ids[results.objects[i].parent_id];
  }
  for (Event& event : recorded.events) {
    event.region_id = new_ids[event.region_id];
    results.events.push_back(std::move(event));
  }
  update(results.description, std::move(recorded.description));
  results.analysed = results.analysed && recorded.analysed;
}

class Import : public SyncElement {
 public:
  static constexpr ElementInfo info{"import", "Ocellus importer",
                                    "Replays recorded JSON lines onto frames, by frame number", Media::any};
  struct Settings {
    std::filesystem::path file;
    std::string stream;
  };
  struct Setup {
    std::shared_ptr<const Recording> recording;
    std::string stream;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("file", &Settings::file, "JSON lines, as ocelluspublish writes them").require();
    table.add(
        "stream", &Settings::stream,
        "Whose lines to replay; by default those with this stream's name, or of the file's only stream");
  }

  static Setup prepare(const Settings& settings) {
    auto recording = std::make_shared<const Recording>(settings.file);
    return {recording, settings.stream.empty() ? "" : recording->stream_for(settings.stream, true)};
  }

  explicit Import(Setup setup) : setup_(std::move(setup)), file_(setup_.recording->open()) {}

  void process(const Frame& frame) override {
    const FrameResults& now = frame.results();
    const Recording& recording = *setup_.recording;
    const std::string stream =
        setup_.stream.empty() ? recording.stream_for(now.stream, false) : setup_.stream;
    // A frame with no line had nothing to report.
    frame.edit_results().searched = true;
    if (auto recorded = recording.results(file_, stream, now.frame, now.width, now.height)) {
      merge(std::move(*recorded), frame.edit_results());
    }
  }

 private:
  Setup setup_;
  std::ifstream file_;
};

}  // namespace

ElementClass import_element() { return describe_element<Import>(); }

}  // namespace ocellus
