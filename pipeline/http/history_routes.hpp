// The routes that serve a site's stores: /day, /events, /snapshot, /clip and /clip-link.
#pragma once

#include <mutex>
#include <semaphore>

#include "pipeline/http/access.hpp"
#include "pipeline/http/history.hpp"

namespace ocellus::pipeline {

class HistoryRoutes {
 public:
  /// A slow download holds a thread of the server, so these routes use no more than this many.
  static constexpr int max_threads = 6;

  /// `access` outlives this object, which outlives the server's threads.
  explicit HistoryRoutes(const Access& access) : access_(access) {}

  void add_to(httplib::Server& server);
  void configure(const Config& config);

 private:
  struct Call;
  using Handler = std::function<void(const Call&)>;

  void answer(const httplib::Request& request, httplib::Response& response, const Handler& handler);

  const Access& access_;
  std::counting_semaphore<max_threads> slots_{max_threads};
  std::mutex mutex_;
  std::shared_ptr<const History> history_ = std::make_shared<History>();
};

}  // namespace ocellus::pipeline
