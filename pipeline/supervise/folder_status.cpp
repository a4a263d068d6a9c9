#include "pipeline/supervise/folder_status.hpp"

#include <algorithm>

#include "pipeline/supervise/same_settings.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Adds the names of a folder's first few files to a list, and then only counts them.
class NameList {
 public:
  NameList(std::vector<std::string>& names, const Source& folder) : names_(names), folder_(folder) {}

  void add(std::size_t index) {
    constexpr std::size_t max_names = 10;
    if (++count_ <= max_names + 1) names_.push_back(folder_.name_of_file(index));
    if (count_ > max_names + 1)
      names_.back() = message("{} more files of {}", count_ - max_names, folder_.name);
  }

 private:
  std::vector<std::string>& names_;
  const Source& folder_;
  std::size_t count_ = 0;
};

bool failed_or_lost_frames(const SourceStatus& status) {
  const auto is_loss = [](const auto& entry) { return entry.second > 0; };
  return status.state == SourceStatus::State::failed || std::ranges::any_of(status.dropped, is_loss) ||
         std::ranges::any_of(status.skipped, is_loss);
}

}  // namespace

FolderStatus::FolderStatus(Source folder, const FolderStatus* before, Supervisor::Changes& changes)
    : folder_(std::move(folder)), files_(folder_.stream_count()) {
  const bool is_same = before != nullptr && has_same_settings(before->folder_, folder_);
  NameList added(changes.added, folder_);
  NameList restarted(changes.restarted, folder_);
  for (std::size_t index = 0; index < files_.size(); ++index) {
    const std::optional<std::size_t> old_index =
        before != nullptr ? before->folder_.files->find(folder_.files->path(index)) : std::nullopt;
    if (!old_index) {
      added.add(index);
    } else if (take_over(index, *before, *old_index, is_same)) {
      restarted.add(index);
    }
  }
}

bool FolderStatus::take_over(std::size_t index, const FolderStatus& before, std::size_t old_index,
                             bool is_same) {
  const File& old = before.files_[old_index];
  const SourceStatus status = before.status(old_index);
  if (!is_same || status.state == SourceStatus::State::failed) {
    files_[index].is_restart = old.is_restart || old.stage != Stage::waiting;
    return true;
  }
  files_[index] = old;
  if (old.stage == Stage::ended) note_end(index, status);
  return false;
}

std::optional<std::size_t> FolderStatus::start_next() {
  while (next_ < files_.size() && files_[next_].stage != Stage::waiting) ++next_;
  if (next_ == files_.size()) return std::nullopt;
  files_[next_].stage = Stage::running;
  return next_;
}

void FolderStatus::note_end(std::size_t index, const SourceStatus& status) {
  files_[index] = {status.frames, status.position, status.duration.value_or(-1),
                   static_cast<float>(status.elapsed), Stage::ended};
  if (failed_or_lost_frames(status)) {
    failed_or_lossy_[index] = status;
  } else {
    ended_outputs_ = status.outputs;
  }
  ++ended_files_;
  frames_ += status.frames;
  position_ += status.position;
}

SourceStatus FolderStatus::status(std::size_t index) const {
  if (const auto found = failed_or_lossy_.find(index); found != failed_or_lossy_.end()) return found->second;
  const File& file = files_[index];
  SourceStatus status{.name = folder_.name_of_file(index),
                      .frames = file.frames,
                      .position = file.position,
                      .elapsed = file.elapsed};
  if (file.duration >= 0) status.duration = file.duration;
  if (file.stage == Stage::ended) {
    status.state = SourceStatus::State::ended;
    status.outputs = ended_outputs_;
  }
  return status;
}

std::vector<SourceStatus> FolderStatus::failures() const {
  std::vector<SourceStatus> failed;
  for (const auto& [index, status] : failed_or_lossy_) {
    if (status.state == SourceStatus::State::failed) failed.push_back(status);
  }
  return failed;
}

void list_removed_files(const Source& before, const Source* after, Supervisor::Changes& changes) {
  NameList removed(changes.removed, before);
  for (std::size_t index = 0; index < before.stream_count(); ++index) {
    if (after == nullptr || !after->files->find(before.files->path(index))) removed.add(index);
  }
}

}  // namespace ocellus::pipeline
