// One compiled model for many streams, with no muxer: each stream queues jobs, and idle workers take them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

#include "ocellus/api.h"
#include "runtime/serving/batch_runner.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace serving {

struct BatchReport {
  int size = 0;
  std::chrono::duration<double, std::milli> took{};
  /// No earlier batch of the server was this large.
  bool is_largest = false;
};

struct ServingOptions {
  std::string device = "CPU";
  /// The most jobs in one inference. With 0, small models take what is waiting once every worker is busy.
  int batch_size = 0;
  /// How long a job may wait for its batch to fill.
  std::chrono::milliseconds batch_timeout{0};
  /// Called by a worker after each batch, for logging. A shared server keeps the one it was created with.
  std::function<void(const BatchReport&)> on_batch;
};

class Client;

/// Any thread may use it, but a job must not own it.
class Server {
 public:
  Server(const Model& model, const std::vector<Feedback>& feedback, const ServingOptions& options);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// The process's one server for these options and this `identity`, which stands for the model.
  static std::shared_ptr<Server> shared(const std::string& identity, const Model& model,
                                        const std::vector<Feedback>& feedback, const ServingOptions& options);

  bool has_state() const { return runner_.has_state(); }
  std::chrono::milliseconds batch_timeout() const { return options_.batch_timeout; }

 private:
  friend class Client;
  using Clock = std::chrono::steady_clock;

  struct Waiting {
    std::unique_ptr<Job> job;
    const Client* client;
    Clock::time_point deadline;
  };
  /// By turn: each client's jobs take successive turns from the present one, so a long backlog delays only
  /// its own client.
  using Queue = std::multimap<std::uint64_t, Waiting>;

  struct Worker {
    BatchRunner::Workspace workspace;
    /// One entry for each job that it runs; empty while it is idle.
    std::vector<const Client*> clients;
  };

  Server(const Model& model, const std::vector<Feedback>& feedback, const ServingOptions& options,
         const std::shared_ptr<const Device>& device);
  void work();
  void run(Worker& worker, std::vector<std::unique_ptr<Job>> batch, std::unique_lock<std::mutex>& lock);
  void watch_deadlines();
  int jobs_per_worker() const;
  void wake_workers_locked();
  std::vector<Queue::iterator> ready_jobs_locked();
  std::vector<Queue::iterator> next_batch_locked();

  const ServingOptions options_;
  BatchRunner runner_;

  std::mutex mutex_;
  std::condition_variable work_ended_;
  std::condition_variable deadline_added_;
  Queue queue_;
  std::vector<Worker> workers_;
  /// Calls of work() that are running or have been asked for.
  std::size_t tasks_ = 0;
  std::size_t running_jobs_ = 0;
  std::size_t largest_batch_ = 0;
  int clients_ = 0;
  std::uint64_t turn_ = 0;
  std::uint64_t scans_ = 0;
  /// A running mean; nothing until a job has run.
  std::optional<Clock::duration> time_per_job_;
  std::optional<Clock::time_point> first_job_;
  bool closing_ = false;
  std::thread deadline_watcher_;
};

/// One stream's place at a server. Clients get equal shares of it.
class Client {
 public:
  explicit Client(std::shared_ptr<Server> server);
  /// Withdraws its jobs.
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const std::shared_ptr<Server>& server() const { return server_; }
  /// Jobs that are given together may share a batch even when nothing waits for one.
  void submit(std::vector<std::unique_ptr<Job>> jobs);
  /// Its waiting jobs stop waiting for a fuller batch.
  void flush_batch();
  /// Drops its waiting jobs, cancels an inference that is all its own, and returns once no job of its is
  /// left.
  void withdraw();

  /// How many jobs it must keep in flight to use its share of the workers.
  int jobs_to_keep_busy() const;
  /// Whether a new job would wait longer than `patience` for a worker, or for `earlier` jobs of its own
  /// state.
  bool would_wait(std::chrono::milliseconds patience, int earlier) const;

 private:
  std::shared_ptr<Server> server_;
  std::uint64_t turn_ = 0;
};

}  // namespace serving
}  // namespace ocellus
