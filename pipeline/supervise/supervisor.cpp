#include "pipeline/supervise/supervisor.hpp"

#include "elements/support/logging.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/supervise/supervised_source.hpp"

namespace ocellus::pipeline {
namespace {

bool runs_alike(const Source& a, const Source& b) {
  return launch_line(a) == launch_line(b) && a.properties == b.properties &&
         std::ranges::equal(a.outputs, b.outputs, {}, &Output::keep, &Output::keep);
}

/// A device, a port or a file has one user at a time.
bool may_clash(const Source& a, const Source& b) {
  return a.name == b.name || (a.uri == b.uri && a.is_remote());
}

/// Enough to keep every core busy; more would only take memory.
std::size_t recordings_at_once() { return std::max(4U, std::thread::hardware_concurrency()); }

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
  // Null for one that is to be restarted.
  std::map<std::string, std::shared_ptr<SupervisedSource>> known;
  for (const auto& old : current_) {
    const std::string& name = old->source().name;
    const bool stays = wanted.contains(name) && runs_alike(old->source(), *wanted[name]) &&
                       old->status().state != SourceStatus::State::failed;
    known[name] = stays ? old : nullptr;
    if (stays) continue;
    (wanted.contains(name) ? changes.restarted : changes.removed).push_back(name);
    leaving_.emplace_back(old)->stop();
  }

  Sources next;
  Sources in_turn;
  for (const Source& source : config.sources) {
    const bool is_new = !known.contains(source.name);
    if (is_new) changes.added.push_back(source.name);
    std::shared_ptr<SupervisedSource>& running = known[source.name];
    if (!running) {
      Sources earlier;
      std::ranges::copy_if(leaving_, std::back_inserter(earlier),
                           [&](const auto& old) { return may_clash(old->source(), source); });
      if (source.takes_turns && in_turn.size() >= recordings_at_once()) {
        earlier.push_back(in_turn[in_turn.size() - recordings_at_once()]);
      }
      running = std::make_shared<SupervisedSource>(source, hooks_, std::move(earlier), !is_new);
    }
    next.push_back(running);
    if (source.takes_turns) in_turn.push_back(running);
  }
  current_ = std::move(next);
  Log::pipeline().info("configuration applied: {} added, {} restarted, {} removed", changes.added.size(),
                       changes.restarted.size(), changes.removed.size());
  return changes;
}

void Supervisor::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  // From the last, so that none that waits for its turn gets it.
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
