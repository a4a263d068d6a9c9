#include "runtime/serving/server.hpp"

#include <algorithm>
#include <utility>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/core/registry.hpp"
#include "runtime/execution/engine.hpp"

namespace ocellus::serving {
namespace {

/// Batching gathers state on the host, so a stateful model on an accelerator is batched only if a batch size
/// is set. So is any model on a device that would compile it again for each size of batch.
BatchableModel batchable_model_for(const Device& device, const Model& model,
                                   const std::vector<Feedback>& feedback, int batch_size) {
  const bool keeps_state = device.capacity(1).offloads && !(feedback.empty() && model.sinks().empty());
  const bool is_costly = keeps_state || device.traits().needs_static_shapes;
  return make_batchable(model, feedback, batch_size == 0 && is_costly ? 1 : batch_size);
}

}  // namespace

Server::Server(const Model& model, const std::vector<Feedback>& feedback, const ServingOptions& options)
    : Server(model, feedback, options,
             configured(Core().device(options.device), options.precision, options.device_options)) {}

Server::Server(const Model& model, const std::vector<Feedback>& feedback, const ServingOptions& options,
               const std::shared_ptr<const Device>& device)
    : options_(options),
      runner_(batchable_model_for(*device, model, feedback, options.batch_size), device,
              options.incremental) {
  for (int i = 0; i < runner_.capacity().in_flight; ++i) workers_.push_back({runner_.make_workspace()});
  if (options_.batch_timeout.count() > 0) {
    note_threads();
    deadline_watcher_ = std::thread([this] { watch_deadlines(); });
  }
}

Server::~Server() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  deadline_added_.notify_one();
  work_ended_.wait(lock, [&] { return tasks_ == 0; });
  lock.unlock();
  if (deadline_watcher_.joinable()) deadline_watcher_.join();
}

std::shared_ptr<Server> Server::shared(const std::string& identity, const Model& model,
                                       const std::vector<Feedback>& feedback, const ServingOptions& options) {
  std::string key = message("{}\n{}\n{}\n{}\n{}\n{}", identity, options.device, options.batch_size,
                            options.batch_timeout.count(), options.incremental.has_value(),
                            static_cast<int>(options.precision));
  for (const auto& [name, value] : options.device_options) key += message("\n{}={}", name, value);
  return find_or_make<Server>(key, [&] { return std::make_shared<Server>(model, feedback, options); });
}

int Server::jobs_per_worker() const {
  const bool wants_batches =
      options_.batch_size > 0 || options_.batch_timeout.count() > 0 || runner_.fixed_batch();
  return wants_batches ? runner_.max_batch() : 1;
}

/// Schedules calls of work(). Each picks its batch only once it has a thread, so it takes whatever has
/// arrived by then.
void Server::wake_workers_locked() {
  const auto busy =
      std::ranges::count_if(workers_, [](const Worker& worker) { return !worker.clients.empty(); });
  const std::size_t wanted = std::min(workers_.size(), static_cast<std::size_t>(busy) + queue_.size());
  for (; tasks_ < wanted; ++tasks_) start_task(runner_.capacity(), [this] { work(); });
}

/// Returns the jobs that are not waiting for an earlier job with the same state, in queue order.
std::vector<Server::Queue::iterator> Server::ready_jobs_locked() {
  std::vector<Queue::iterator> ready;
  const std::size_t enough = workers_.size() * static_cast<std::size_t>(runner_.max_batch());
  const bool waits = options_.batch_timeout.count() > 0;
  ++scans_;
  for (auto entry = queue_.begin(); entry != queue_.end() && (waits || ready.size() < enough); ++entry) {
    State* const state = entry->second.job->state();
    if (state == nullptr || (!state->in_flight_ && std::exchange(state->last_scan_, scans_) != scans_)) {
      ready.push_back(entry);
    }
  }
  return ready;
}

std::vector<Server::Queue::iterator> Server::next_batch_locked() {
  std::vector<Queue::iterator> ready = ready_jobs_locked();
  auto size = static_cast<std::size_t>(runner_.max_batch());
  if (jobs_per_worker() == 1) {
    // Unless batching was requested, spread the jobs over the idle workers rather than batch them.
    const auto idle = static_cast<std::size_t>(
        std::ranges::count_if(workers_, [](const Worker& worker) { return worker.clients.empty(); }));
    size = std::min(size, (ready.size() + idle - 1) / idle);
  }
  const Clock::time_point now = Clock::now();
  while (!ready.empty()) {
    const Shape& shape = ready.front()->second.job->shape();
    const auto has_shape = [&](Queue::iterator entry) { return entry->second.job->shape() == shape; };
    std::vector<Queue::iterator> same_shape;
    std::ranges::copy_if(ready, std::back_inserter(same_shape), has_shape);
    const auto due = [&](Queue::iterator entry) { return entry->second.deadline <= now; };
    if (same_shape.size() >= size || std::ranges::any_of(same_shape, due)) {
      same_shape.resize(std::min(same_shape.size(), size));
      return same_shape;
    }
    std::erase_if(ready, has_shape);
  }
  return {};
}

/// Runs only one batch, so that models that share the process's thread pool take turns.
void Server::work() {
  std::unique_lock lock(mutex_);
  const std::vector<Queue::iterator> entries = next_batch_locked();
  Worker& worker = *std::ranges::find_if(workers_, [](const Worker& one) { return one.clients.empty(); });
  std::vector<std::unique_ptr<Job>> batch;
  std::vector<CpuAccount*> accounts;
  for (const auto entry : entries) {
    accounts.push_back(entry->second.account);
    turn_ = std::max(turn_, entry->first);
    worker.clients.push_back(entry->second.client);
    batch.push_back(std::move(entry->second.job));
    queue_.erase(entry);
  }
  if (!batch.empty()) {
    const SharedCpuCharge charge(std::move(accounts));
    run(worker, std::move(batch), lock);
  }
  --tasks_;
  if (!entries.empty()) wake_workers_locked();
  work_ended_.notify_all();
}

void Server::run(Worker& worker, std::vector<std::unique_ptr<Job>> batch,
                 std::unique_lock<std::mutex>& lock) {
  std::vector<Job*> jobs;
  for (const auto& job : batch) {
    jobs.push_back(job.get());
    if (job->state() != nullptr) job->state()->in_flight_ = true;
  }
  running_jobs_ += jobs.size();
  const bool is_largest = jobs.size() > largest_batch_;
  if (is_largest) largest_batch_ = jobs.size();
  lock.unlock();
  const Clock::time_point start = Clock::now();
  runner_.run(worker.workspace, jobs);
  const Clock::duration elapsed = Clock::now() - start;
  const Clock::duration each = elapsed / std::ssize(jobs);
  if (options_.on_batch) options_.on_batch({static_cast<int>(jobs.size()), elapsed, is_largest});

  lock.lock();
  for (const Job* const job : jobs) {
    if (job->state() != nullptr) job->state()->in_flight_ = false;
  }
  running_jobs_ -= jobs.size();
  time_per_job_ = (3 * time_per_job_.value_or(each) + each) / 4;
  lock.unlock();
  batch.clear();  // Unlocked, because a job's destructor is client code that may take other locks.
  lock.lock();
  worker.clients.clear();
}

void Server::watch_deadlines() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    const Clock::time_point now = Clock::now();
    Clock::time_point next = Clock::time_point::max();
    bool overdue = false;
    for (const auto& [turn, queued] : queue_) {
      overdue |= queued.deadline <= now;
      if (queued.deadline > now) next = std::min(next, queued.deadline);
    }
    if (overdue) wake_workers_locked();
    deadline_added_.wait_until(lock, next);
  }
}

Client::Client(std::shared_ptr<Server> server) : server_(std::move(server)) {
  const std::scoped_lock lock(server_->mutex_);
  ++server_->clients_;
}

Client::~Client() {
  withdraw();
  const std::scoped_lock lock(server_->mutex_);
  --server_->clients_;
}

void Client::submit(std::vector<std::unique_ptr<Job>> jobs) {
  if (jobs.empty()) return;
  const std::scoped_lock lock(server_->mutex_);
  const auto deadline = Server::Clock::now() + server_->batch_timeout();
  if (!server_->first_job_) server_->first_job_ = deadline;
  for (auto& job : jobs) {
    turn_ = std::max(turn_, server_->turn_) + 1;
    server_->queue_.emplace(turn_, Server::QueuedJob{std::move(job), this, deadline});
  }
  server_->wake_workers_locked();
  server_->deadline_added_.notify_one();
}

void Client::flush_batch() {
  const auto now = Server::Clock::now();
  const std::scoped_lock lock(server_->mutex_);
  for (auto& [turn, queued] : server_->queue_) {
    if (queued.client == this) queued.deadline = std::min(queued.deadline, now);
  }
  server_->wake_workers_locked();
}

void Client::withdraw() {
  std::vector<std::unique_ptr<Job>> dropped;  // Destroyed after the lock is released.
  std::unique_lock lock(server_->mutex_);
  for (auto& [turn, queued] : server_->queue_) {
    if (queued.client == this) dropped.push_back(std::move(queued.job));
  }
  std::erase_if(server_->queue_, [&](const auto& entry) { return entry.second.client == this; });
  turn_ = 0;
  const auto cancel_own_work = [&] {
    bool running = false;
    for (Server::Worker& worker : server_->workers_) {
      const auto own = std::ranges::count(worker.clients, this);
      if (own > 0 && own == std::ssize(worker.clients)) worker.workspace.request.cancel();
      running |= own > 0;
    }
    return running;
  };
  // An inference that had not begun when it was cancelled has to be cancelled again.
  while (cancel_own_work()) server_->work_ended_.wait_for(lock, std::chrono::milliseconds(20));
}

int Client::jobs_to_keep_busy() const {
  const std::scoped_lock lock(server_->mutex_);
  const int capacity = static_cast<int>(server_->workers_.size()) * server_->jobs_per_worker();
  // Other clients may be idle or finished, so each client must be able to fill a batch by itself.
  return std::max((capacity + server_->clients_ - 1) / server_->clients_, server_->jobs_per_worker());
}

bool Client::would_wait(std::chrono::milliseconds limit, int earlier) const {
  const std::scoped_lock lock(server_->mutex_);
  const std::int64_t workers = server_->runner_.capacity().parallel;
  const auto backlog = std::ssize(server_->queue_) + static_cast<std::int64_t>(server_->running_jobs_);
  const std::int64_t ahead =
      std::max(backlog + 1 - workers * server_->jobs_per_worker(),
               server_->has_state() || server_->is_incremental() ? earlier * workers : 0);
  const auto now = Server::Clock::now();
  // Other models may be keeping the process's threads busy, which only the age of the queue shows.
  if (!server_->queue_.empty() && now - server_->queue_.begin()->second.deadline > limit) return true;
  // Until a job has finished, estimate the time per job by how long the first has been running.
  return server_->time_per_job_.value_or(now - server_->first_job_.value_or(now)) * ahead / workers > limit;
}

}  // namespace ocellus::serving
