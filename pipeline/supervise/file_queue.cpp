#include "pipeline/supervise/file_queue.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/written_files.hpp"
#include "pipeline/supervise/supervised_source.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus::pipeline {
namespace {

/// How many files that have ended stay on the monitor's web page and in the metrics.
constexpr std::size_t max_recent_files = 100;

/// This keeps every core busy; more would only use memory.
std::size_t max_concurrent_files() { return static_cast<std::size_t>(std::max(4, thread_budget())); }

template <class Folders>
auto* find_folder(Folders& folders, const std::string& name) {
  const auto found =
      std::ranges::find_if(folders, [&](const FolderStatus& each) { return each.source().name == name; });
  return found != folders.end() ? &*found : nullptr;
}

/// The process records each file that it opens for writing (written_files.hpp). This frees the records of
/// those that only one finished file of a folder wrote.
void forget_own_files(const Source& file, const Source& folder) {
  const std::vector<std::filesystem::path> patterns = folder.written_files();
  for (const std::filesystem::path& path : file.written_files()) {
    if (std::ranges::count(patterns, path) == 0) forget_opened_file(path);
  }
}

}  // namespace

FileQueue::~FileQueue() {
  stop();
  while (!wait_until(Clock::now() + std::chrono::hours(1))) continue;
}

void FileQueue::apply(const std::vector<Source>& sources, Supervisor::Changes& changes) {
  const std::scoped_lock lock(mutex_);
  collect_ended_locked();
  std::vector<FolderStatus> next;
  for (const Source& source : sources) {
    if (!source.files) continue;
    const FolderStatus* const before = find_folder(folders_, source.name);
    next.emplace_back(source, before, changes);
    const std::string& others = source.files->passed_over();
    if (!others.empty() && (before == nullptr || before->source().files->passed_over() != others))
      messages_.push_back(message("{}: passed over {}", source.name, others));
  }
  for (const FolderStatus& before : folders_) {
    const FolderStatus* const after = find_folder(next, before.source().name);
    list_removed_files(before.source(), after != nullptr ? &after->source() : nullptr, changes);
  }
  folders_ = std::move(next);

  for (Job& job : jobs_) {
    const FolderStatus* const folder = find_folder(folders_, job.source->source().folder_name);
    const auto index = folder != nullptr ? folder->source().files->find(job.path) : std::nullopt;
    job.is_leaving = job.is_leaving || !index || !folder->is_running(*index);
    if (job.is_leaving) job.source->stop();
  }
  if (folders_.empty()) recent_.clear();
  if (!folders_.empty() && !dispatcher_.joinable())
    dispatcher_ = std::jthread([this](const std::stop_token& stop) { dispatch(stop); });
  has_work_ = dispatcher_.joinable();
  changed_.notify_all();
}

void FileQueue::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  for (const Job& job : jobs_) job.source->stop();
}

bool FileQueue::wait_until(Clock::time_point time) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, time, [&] { return !has_work_ && jobs_.empty(); });
}

void FileQueue::dispatch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return has_work_; })) {
    if (const std::vector<std::string> lines = std::exchange(messages_, {}); !lines.empty() && hooks_.log) {
      lock.unlock();
      for (const std::string& line : lines) hooks_.log(line);
      lock.lock();
    }
    collect_ended_locked();
    start_waiting_locked();
    has_work_ = !messages_.empty();
    changed_.notify_all();
  }
}

void FileQueue::collect_ended_locked() {
  std::erase_if(jobs_, [&](const Job& job) {
    if (!job.has_ended || job.is_leaving) return job.has_ended;
    const Source& source = job.source->source();
    FolderStatus& folder = *find_folder(folders_, source.folder_name);
    folder.note_end(folder.source().files->find(job.path).value(), job.source->status());
    forget_own_files(source, folder.source());
    recent_.push_back(job.source);
    if (recent_.size() > max_recent_files) recent_.pop_front();
    return true;
  });
}

void FileQueue::start_waiting_locked() {
  for (FolderStatus& folder : folders_) {
    while (!stopped_ && jobs_.size() < max_concurrent_files()) {
      const std::optional<std::size_t> index = folder.start_next();
      if (!index) break;
      start_locked(folder, *index);
    }
  }
}

void FileQueue::start_locked(FolderStatus& folder, std::size_t index) {
  const std::string name = folder.source().name_of_file(index);
  std::erase_if(recent_, [&](const auto& earlier) { return earlier->source().name == name; });
  std::vector<std::shared_ptr<SupervisedSource>> predecessors;
  for (const Job& other : jobs_) {
    if (other.source->source().name == name) predecessors.push_back(other.source);
  }
  Job& job = jobs_.emplace_back(Job{.path = std::string(folder.source().files->path(index))});
  Hooks hooks = hooks_;
  hooks.on_end = [this, &job](const Source& source, const SourceStatus& status) {
    if (hooks_.on_end) hooks_.on_end(source, status);
    const std::scoped_lock lock(mutex_);
    job.has_ended = has_work_ = true;
    changed_.notify_all();
  };
  try {
    job.source = std::make_shared<SupervisedSource>(folder.source().stream(index), std::move(hooks),
                                                    std::move(predecessors), folder.is_restart(index));
  } catch (const std::exception& error) {
    jobs_.pop_back();
    const std::string reason = message("cannot be started: {}", error.what());
    folder.note_end(index, {.name = name, .state = SourceStatus::State::failed, .error = reason});
    messages_.push_back(name + ": " + reason);
  }
}

std::vector<std::shared_ptr<WatchedSource>> FileQueue::sources() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<WatchedSource>> all(recent_.begin(), recent_.end());
  for (const Job& job : jobs_) {
    if (!job.is_leaving) all.push_back(job.source);
  }
  return all;
}

std::vector<SourceStatus> FileQueue::status(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const FolderStatus* const folder = find_folder(folders_, name);
  if (folder == nullptr) return {};
  std::vector<SourceStatus> all;
  for (std::size_t index = 0; index < folder->source().stream_count(); ++index) {
    SourceStatus& status = all.emplace_back(folder->status(index));
    if (stopped_ && !status.is_over()) status.state = SourceStatus::State::ended;
  }
  for (const Job& job : jobs_) {
    if (job.is_leaving || job.source->source().folder_name != name) continue;
    all[folder->source().files->find(job.path).value()] = job.source->status();
  }
  return all;
}

std::vector<SourceStatus> FileQueue::failures() const {
  const std::scoped_lock lock(mutex_);
  std::vector<SourceStatus> all;
  for (const FolderStatus& folder : folders_) std::ranges::move(folder.failures(), std::back_inserter(all));
  return all;
}

FileProgress FileQueue::progress() const {
  const std::scoped_lock lock(mutex_);
  FileProgress progress;
  for (const FolderStatus& folder : folders_) {
    progress.files += folder.source().stream_count();
    progress.ended += folder.ended_files();
    progress.frames += folder.frames();
    progress.position += folder.position();
  }
  for (const Job& job : jobs_) {
    if (job.is_leaving) continue;
    const SourceStatus status = job.source->status();
    progress.frames += status.frames;
    progress.position += status.position;
    if (status.duration > 0) progress.partly_read += std::min(1.0, status.position / *status.duration);
  }
  return progress;
}

}  // namespace ocellus::pipeline
