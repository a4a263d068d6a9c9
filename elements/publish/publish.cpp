#include "elements/base/sync_element.hpp"
#include "elements/publish/json.hpp"
#include "elements/publish/outlet.hpp"

namespace ocellus {
namespace {

class Publish : public SyncElement {
 public:
  static constexpr ElementInfo info{"publish", "Ocellus publisher",
                                    "Writes each frame's results as a line of JSON", Media::any};
  enum class Method : std::uint8_t { file };
  struct Settings {
    Method method = Method::file;
    std::filesystem::path file_path = "-";
    bool add_empty_results = false;
    std::string stream;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("method", &Settings::method, "Where the lines go").one_of({"file"});
    table.add("file-path", &Settings::file_path,
              "The file to write, or - for standard output. Elements of one process may share a file");
    table.add("add-empty-results", &Settings::add_empty_results, "Also write frames with nothing to report");
    table.add("stream", &Settings::stream, "The name to write as \"stream\", in place of the source's");
  }

  explicit Publish(Settings settings)
      : settings_(std::move(settings)),
        outlet_(open_file_outlet(settings_.file_path.empty() ? "-" : settings_.file_path)) {}

  void process(const Frame& frame) override {
    if (frame.results().empty() && !settings_.add_empty_results) return;
    FrameResults results = results_in_source_pixels(frame.buffer);
    if (!settings_.stream.empty()) results.stream = settings_.stream;
    outlet_->send(to_json(results, frame.time));
  }

 private:
  Settings settings_;
  std::shared_ptr<Outlet> outlet_;
};

}  // namespace

ElementClass publish_element() { return describe_element<Publish>(); }

}  // namespace ocellus
