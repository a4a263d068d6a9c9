#include <utility>

#include "elements/publish/line_file.hpp"
#include "elements/publish/outlet.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

class FileOutlet final : public Outlet {
 public:
  FileOutlet(const FileSettings& settings, GstElement* element)
      : append_(settings.rotate_size > 0 ? true : settings.append),
        is_cancelled_([element] { return is_flushing(element); }) {
    const std::filesystem::path& path = settings.file_path;
    file_ = find_or_make<LineFile>(path == "-" ? path : file_identity(path),
                                   [&] { return std::make_shared<LineFile>(path); });
    file_->set_rotation(mebibytes(settings.rotate_size), settings.rotate_keep);
  }

  void on_first_frame(const std::string& /*stream*/, bool is_live) override {
    must_replace_ = !append_.value_or(is_live);
    if (!must_replace_) file_->begin(false, is_cancelled_);
  }

  void send(const FrameResults& results, std::optional<std::int64_t> timestamp) override {
    replace_once();
    file_->write_line(to_json(results, timestamp), is_cancelled_);
  }

  /// To have found nothing in a whole recording is a result too.
  void finish() override { replace_once(); }

 private:
  void replace_once() {
    if (std::exchange(must_replace_, false)) file_->begin(true, is_cancelled_);
  }

  const std::optional<bool> append_;
  const LineFile::IsCancelled is_cancelled_;
  std::shared_ptr<LineFile> file_;
  bool must_replace_ = false;
};

}  // namespace

std::unique_ptr<Outlet> open_file_outlet(const FileSettings& settings, GstElement* element) {
  return std::make_unique<FileOutlet>(settings, element);
}

}  // namespace ocellus
