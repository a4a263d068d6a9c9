#include "pipeline/supervise/supervisor.hpp"

#include "elements/support/logging.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/supervise/supervised_source.hpp"

namespace ocellus::pipeline {
namespace {

bool has_same_settings(const Source& a, const Source& b) {
  return launch_line(a) == launch_line(b) && a.properties == b.properties &&
         std::ranges::equal(a.outputs, b.outputs, {}, &Output::keep, &Output::keep);
}

/// Whether two sources may use the same device, port or output file, and so must not run at the same time.
bool may_share_resource(const Source& a, const Source& b) {
  return a.name == b.name || (a.uri == b.uri && a.is_remote());
}

/// How many files of a folder or glob run at once. This keeps every core busy; more would only use memory.
std::size_t max_concurrent_files() { return std::max(4U, std::thread::hardware_concurrency()); }

}  // namespace

Supervisor::Supervisor(Hooks hooks) : hooks_(std::move(hooks)) {}

Supervisor::~Supervisor() {
  stop();
  for (const Sources* sources : {&leaving_, &current_}) {
    for (const auto& source : *sources) source->wait();
  }
}

Supervisor::Changes Supervisor::apply(const Config& config) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return {};
  loaded_ = config.loaded;
  std::erase_if(leaving_, [](const auto& source) { return source->status().is_over(); });
  std::map<std::string, const Source*> wanted;
  for (const Source& source : config.sources) wanted[source.name] = &source;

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
    leaving_.emplace_back(old)->stop();
  }

  Sources next;
  Sources glob_sources;
  for (const Source& source : config.sources) {
    const bool is_new = !known.contains(source.name);
    if (is_new) changes.added.push_back(source.name);
    std::shared_ptr<SupervisedSource>& running = known[source.name];
    if (!running) {
      Sources predecessors;
      std::ranges::copy_if(leaving_, std::back_inserter(predecessors),
                           [&](const auto& old) { return may_share_resource(old->source(), source); });
      if (source.is_from_glob && glob_sources.size() >= max_concurrent_files()) {
        predecessors.push_back(glob_sources[glob_sources.size() - max_concurrent_files()]);
      }
      running = std::make_shared<SupervisedSource>(source, hooks_, std::move(predecessors), !is_new);
    }
    next.push_back(running);
    if (source.is_from_glob) glob_sources.push_back(running);
  }
  current_ = std::move(next);
  Log::pipeline().info("configuration applied: {} added, {} restarted, {} removed", changes.added.size(),
                       changes.restarted.size(), changes.removed.size());
  return changes;
}

void Supervisor::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  // Stop in reverse order. Otherwise a queued source could start when the one that it waits for ends.
  for (auto source = current_.rbegin(); source != current_.rend(); ++source) (*source)->stop();
}

bool Supervisor::wait_for(std::chrono::milliseconds time) {
  const auto until = SourceStatusTracker::Clock::now() + time;
  std::unique_lock lock(mutex_);
  std::erase_if(leaving_, [](const auto& source) { return source->status().is_over(); });
  Sources all = current_;
  all.insert(all.end(), leaving_.begin(), leaving_.end());
  lock.unlock();
  return std::ranges::all_of(all, [&](const auto& source) { return source->wait_until(until); });
}

std::vector<std::shared_ptr<WatchedSource>> Supervisor::sources() const {
  const std::scoped_lock lock(mutex_);
  return {current_.begin(), current_.end()};
}

std::vector<SourceStatus> Supervisor::status() const {
  std::vector<SourceStatus> all;
  for (const auto& source : sources()) all.push_back(source->status());
  return all;
}

}  // namespace ocellus::pipeline
