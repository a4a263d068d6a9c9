#include "pipeline/supervise/supervisor.hpp"

#include "elements/support/logging.hpp"
#include "pipeline/supervise/file_queue.hpp"
#include "pipeline/supervise/recording_bridge.hpp"
#include "pipeline/supervise/same_settings.hpp"
#include "pipeline/supervise/supervised_source.hpp"

namespace ocellus::pipeline {
namespace {

/// Whether two sources may use the same device, port or output file, and so must not run at the same time.
bool may_share_resource(const Source& a, const Source& b) {
  return a.name == b.name || (a.uri == b.uri && a.is_remote());
}

}  // namespace

Supervisor::Supervisor(Hooks hooks) : hooks_(std::move(hooks)), files_(std::make_unique<FileQueue>(hooks_)) {}

Supervisor::~Supervisor() {
  stop();
  for (const Sources* sources : {&leaving_, &current_}) {
    for (const auto& source : *sources) source->wait();
  }
  // The files' hooks may still call this object.
  while (!files_->wait_until(FileQueue::Clock::now() + std::chrono::hours(1))) continue;
}

Supervisor::Changes Supervisor::apply(const Config& config) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return {};
  loaded_ = config.loaded;
  std::erase_if(leaving_, [](const auto& source) { return source->status().is_over(); });
  std::map<std::string, const Source*> wanted;
  names_.clear();
  for (const Source& source : config.sources) {
    names_.push_back(source.name);
    if (!source.files) wanted[source.name] = &source;
  }

  Changes changes;
  // The current sources by name. The entry is null for a source that must be restarted or removed.
  std::map<std::string, std::shared_ptr<SupervisedSource>> known;
  for (const auto& old : current_) {
    const std::string& name = old->source().name;
    const bool stays = wanted.contains(name) && has_same_settings(old->source(), *wanted[name]) &&
                       old->status().state != SourceStatus::State::failed;
    known[name] = stays ? old : nullptr;
    if (stays) continue;
    (wanted.contains(name) ? changes.restarted : changes.removed).push_back(name);
    leaving_.push_back(old);
    if (wanted.contains(name)) old->expect_successor();
    if (wanted.contains(name) && Handover::is_possible(old->source(), *wanted[name])) {
      old->stop_and_hand_over();
    } else if (!wanted.contains(name) || !RecordingBridge::can_join(*old, *wanted[name])) {
      // A source that needs a bridge runs on until its successor has started one.
      old->stop();
    }
  }

  Sources next;
  for (const Source& source : config.sources) {
    if (source.files) continue;
    const bool is_new = !known.contains(source.name);
    if (is_new) changes.added.push_back(source.name);
    std::shared_ptr<SupervisedSource>& running = known[source.name];
    if (!running) {
      Sources predecessors;
      std::ranges::copy_if(leaving_, std::back_inserter(predecessors),
                           [&](const auto& old) { return may_share_resource(old->source(), source); });
      running = std::make_shared<SupervisedSource>(source, hooks_, std::move(predecessors), !is_new);
    }
    next.push_back(running);
  }
  current_ = std::move(next);
  files_->apply(config.sources, changes);
  Log::pipeline().info("configuration applied: {} added, {} restarted, {} removed", changes.added.size(),
                       changes.restarted.size(), changes.removed.size());
  return changes;
}

void Supervisor::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  files_->stop();
  for (const auto& source : current_) source->stop();
}

void Supervisor::stop_cameras() {
  const std::scoped_lock lock(mutex_);
  for (const auto& each : current_) {
    if (each->source().may_be_camera()) each->stop();
  }
}

bool Supervisor::wait_for(std::chrono::milliseconds time) {
  const auto until = SourceStatusTracker::Clock::now() + time;
  std::unique_lock lock(mutex_);
  std::erase_if(leaving_, [](const auto& source) { return source->status().is_over(); });
  Sources all = current_;
  all.insert(all.end(), leaving_.begin(), leaving_.end());
  lock.unlock();
  return std::ranges::all_of(all, [&](const auto& source) { return source->wait_until(until); }) &&
         files_->wait_until(until);
}

std::vector<std::shared_ptr<WatchedSource>> Supervisor::sources() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<WatchedSource>> all = files_->sources();
  all.insert(all.begin(), current_.begin(), current_.end());
  return all;
}

std::vector<SourceStatus> Supervisor::status() const {
  const std::scoped_lock lock(mutex_);
  std::vector<SourceStatus> all;
  auto source = current_.begin();
  for (const std::string& name : names_) {
    if (source != current_.end() && (*source)->source().name == name) {
      all.push_back((*source++)->status());
    } else {
      std::ranges::move(files_->status(name), std::back_inserter(all));
    }
  }
  return all;
}

std::vector<SourceStatus> Supervisor::failures() const {
  std::vector<SourceStatus> all = status_without_folders();
  std::erase_if(all, [](const SourceStatus& each) { return each.state != SourceStatus::State::failed; });
  std::ranges::move(files_->failures(), std::back_inserter(all));
  return all;
}

std::vector<SourceStatus> Supervisor::status_without_folders() const {
  const std::scoped_lock lock(mutex_);
  std::vector<SourceStatus> all;
  for (const auto& source : current_) all.push_back(source->status());
  return all;
}

FileProgress Supervisor::file_progress() const { return files_->progress(); }

}  // namespace ocellus::pipeline
