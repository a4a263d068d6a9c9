// One compiled model for many streams, with no muxer: each stream queues jobs, and idle workers take them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

#include "ocellus/api.h"
#include "runtime/core/cpu_account.hpp"
#include "runtime/serving/batch_runner.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace serving {

struct BatchReport {
  int size = 0;
  std::chrono::duration<double, std::milli> took{};
  /// True if this is the server's largest batch so far.
  bool is_largest = false;
};

struct ServingOptions {
  std::string device = "CPU";
  /// The largest batch size. With 0, only small models are batched, and only once every worker is busy.
  int batch_size = 0;
  /// How long a job may wait for its batch to fill.
  std::chrono::milliseconds batch_timeout{0};
  /// Called by a worker after each batch, for logging. A shared server keeps the one it was created with.
  std::function<void(const BatchReport&)> on_batch;
  /// If set, jobs with a state and an image region run incrementally: they recompute only the parts of the
  /// image that have changed. The value is the format of a typical input.
  std::optional<ImageTensorFormat> incremental;
  ComputePrecision precision = ComputePrecision::f32;
  DeviceOptions device_options;
};

class Client;

/// Runs its clients' jobs on one model. Any thread may use it, but a job must not hold a reference to it.
class Server {
 public:
  Server(const Model& model, const std::vector<Feedback>& feedback, const ServingOptions& options);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Returns the process-wide server for these options and `identity`, a string that identifies the model.
  static std::shared_ptr<Server> shared(const std::string& identity, const Model& model,
                                        const std::vector<Feedback>& feedback, const ServingOptions& options);

  bool has_state() const { return runner_.has_state(); }
  bool is_incremental() const { return runner_.is_incremental(); }
  std::string incremental_obstacle() const { return runner_.incremental_obstacle(); }
  std::chrono::milliseconds batch_timeout() const { return options_.batch_timeout; }

 private:
  friend class Client;
  using Clock = std::chrono::steady_clock;

  struct QueuedJob {
    std::unique_ptr<Job> job;
    const Client* client;
    Clock::time_point deadline;
    /// The job's CPU time is charged to the account of the thread that submitted it.
    CpuAccount* account = current_cpu_account();
  };
  /// A fair queue, ordered by turn number. Each client's jobs take consecutive turns, starting from the
  /// server's current turn, so a long backlog delays only its own client.
  using Queue = std::multimap<std::uint64_t, QueuedJob>;

  struct Worker {
    BatchRunner::Workspace workspace;
    /// The client of each job that the worker is running; empty while it is idle.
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
  /// The number of calls of work() that are running or scheduled.
  std::size_t tasks_ = 0;
  std::size_t running_jobs_ = 0;
  std::size_t largest_batch_ = 0;
  int clients_ = 0;
  std::uint64_t turn_ = 0;   ///< The highest turn number that has left the queue to run.
  std::uint64_t scans_ = 0;  ///< How often the queue has been searched for jobs that are ready.
  /// A moving average, which is empty until a job has run.
  std::optional<Clock::duration> time_per_job_;
  std::optional<Clock::time_point> first_job_;  ///< When the first job was due to start.
  bool closing_ = false;
  std::thread deadline_watcher_;
};

/// One stream's handle for submitting jobs to a server. Clients get equal shares of the server.
class Client {
 public:
  explicit Client(std::shared_ptr<Server> server);
  /// Withdraws the client's jobs.
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const std::shared_ptr<Server>& server() const { return server_; }
  /// Jobs that are submitted together may share a batch even without a batch timeout.
  void submit(std::vector<std::unique_ptr<Job>> jobs);
  /// Lets this client's queued jobs run without waiting for a fuller batch.
  void flush_batch();
  /// Drops this client's queued jobs, cancels any inference that runs only its jobs, and returns once none of
  /// its jobs is left.
  void withdraw();

  /// The number of jobs that this client must keep in flight to use its share of the workers.
  int jobs_to_keep_busy() const;
  /// True if a new job would wait longer than `limit`, either for a worker or for the `earlier` jobs that
  /// share its state.
  bool would_wait(std::chrono::milliseconds limit, int earlier) const;

 private:
  std::shared_ptr<Server> server_;
  std::uint64_t turn_ = 0;  ///< The turn number of this client's latest job; see Server::Queue.
};

}  // namespace serving
}  // namespace ocellus
