#include "elements/support/output_worker.hpp"

#include <utility>

#include "elements/support/passwords.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

OutputWorker::OutputWorker(std::string name) : status_{.name = std::move(name)} {}

/// If nothing has waited for the thread, it is that thread which drops the last reference.
OutputWorker::~OutputWorker() {
  if (thread_.joinable()) thread_.detach();
}

bool OutputWorker::wait_until(std::chrono::steady_clock::time_point time) {
  Lock lock(mutex_);
  if (!changed_.wait_until(lock, time, [&] { return is_over_locked(); })) return false;
  std::thread finished = std::move(thread_);
  lock.unlock();
  if (finished.joinable()) finished.join();
  return true;
}

void OutputWorker::abandon_if_stuck() {
  const Lock lock(mutex_);
  if (!is_stuck_locked()) return;
  thread_.detach();
  end_locked(message("the output {} did not finish, so it may be incomplete", status_.name));
}

void OutputWorker::end_locked(const std::string& error) {
  if (is_over_locked()) return;
  on_end_locked();
  is_closed_ = true;
  status_ = {status_.name, error.empty() ? OutputStatus::State::ended : OutputStatus::State::failed,
             without_passwords(error)};
  changed_.notify_all();
}

bool OutputWorker::is_over_locked() const {
  return status_.state == OutputStatus::State::ended || status_.state == OutputStatus::State::failed;
}

bool OutputWorker::is_stuck_locked() const {
  return !is_over_locked() && deadline_ && std::chrono::steady_clock::now() > *deadline_;
}

}  // namespace ocellus
