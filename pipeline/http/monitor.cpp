#include "pipeline/http/monitor.hpp"

#include <httplib.h>

#include <semaphore>

#include "elements/support/passwords.hpp"
#include "pipeline/http/history_routes.hpp"
#include "pipeline/http/jpeg_encoder.hpp"
#include "pipeline/http/reports.hpp"
#include "pipeline/http/source_settings.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;
using httplib::Request;
using httplib::Response;

constexpr const char* page_html =
#include "pipeline/http/page.inc"
    ;

/// A /picture request blocks until a frame arrives. Such requests get only some of the threads, so that one
/// is always free for a health probe.
constexpr int server_threads = 16;
constexpr int picture_threads = 8;
static_assert(picture_threads + HistoryRoutes::max_threads < server_threads);
constexpr auto picture_timeout = 3s;
constexpr auto max_update_interval = 30s;

class HttpMonitor final : public Monitor {
 public:
  HttpMonitor(const std::string& address, std::string token, MetricsRegistry& registry)
      : endpoint_(Endpoint::parse(address)), access_(std::move(token), endpoint_), registry_(registry) {
    check(!endpoint_.host.empty() && endpoint_.port >= 0 && !address.ends_with(':'),
          "expected HOST:PORT, such as localhost:8080 or 0.0.0.0:8080, found '{}'", address);
    set_up_server();
    add_routes();
    errno = 0;
    if (endpoint_.port == 0) {
      endpoint_.port = server_.bind_to_any_port(endpoint_.host);
    } else if (!server_.bind_to_port(endpoint_.host, endpoint_.port)) {
      endpoint_.port = -1;
    }
    const int error = errno;
    check(endpoint_.port > 0, "cannot listen at {}: {}", address,
          error != 0 ? g_strerror(error) : "no such host");
    listener_ = std::thread([this] {
      server_.listen_after_bind();
      has_stopped_ = true;
    });
  }

  ~HttpMonitor() override {
    // httplib ignores stop() until the server is running.
    while (!server_.is_running() && !has_stopped_) std::this_thread::sleep_for(1ms);
    server_.stop();
    listener_.join();
  }

  std::string description() const override {
    const bool is_ipv6 = endpoint_.host.find(':') != std::string::npos;
    const bool has_pictures = access_.allows_anyone();
    return message("serving http://{}:{}/{}", is_ipv6 ? "[" + endpoint_.host + "]" : endpoint_.host,
                   endpoint_.port,
                   has_pictures ? "" : " without pictures, which need OCELLUS_HTTP_TOKEN here");
  }

  void configure(const Config& config, const std::filesystem::path& file) override {
    history_.configure(config);
    const std::scoped_lock lock(mutex_);
    pipeline_file_ = file;
  }

  void update(WatchedSources sources, bool draining) override {
    std::map<std::string, std::shared_ptr<WatchedSource>> by_name;
    for (const auto& source : sources) by_name[source->status().name] = source;
    registry_.keep_only([&](const std::string& name) { return by_name.contains(name); });
    const std::scoped_lock lock(mutex_);
    sources_.swap(sources);
    by_name_.swap(by_name);
    is_ready_ = !draining;
    last_update_ = std::chrono::steady_clock::now();
  }

 private:
  void set_up_server() {
    server_.new_task_queue = [] { return new httplib::ThreadPool(server_threads); };
    // httplib's default, SO_REUSEPORT, would let a second process bind the port and get half of the requests.
    server_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    // Disable keep-alive, because each open connection occupies a thread.
    server_.set_keep_alive_max_count(1).set_keep_alive_timeout(2).set_payload_max_length(0).set_tcp_nodelay(
        true);
    server_.set_default_headers(
        {{"Cache-Control", "no-store"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"Content-Security-Policy",
          "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
          "img-src blob: data:; media-src 'self'; connect-src 'self'"}});
  }

  void add_routes() {
    server_.Get("/", [](const Request&, Response& response) {
      response.set_content(page_html, "text/html; charset=utf-8");
    });
    server_.Get("/metrics", [this](const Request&, Response& response) {
      response.set_content(metrics_text(reports()), "text/plain; version=0.0.4; charset=utf-8");
    });
    server_.Get("/healthz", [this](const Request&, Response& response) {
      const bool is_alive = std::chrono::steady_clock::now() - last_update_.load() < max_update_interval;
      const std::string problem = is_alive ? describe_stuck_parts(reports()) : "the supervisor has stalled";
      send_text(response, problem.empty() ? 200 : 503, problem.empty() ? "ok" : problem);
    });
    server_.Get("/readyz", [this](const Request&, Response& response) {
      const bool is_ready = is_ready_;
      send_text(response, is_ready ? 200 : 503, is_ready ? "ok" : "starting or stopping");
    });
    server_.Get("/status", [this](const Request& request, Response& response) {
      response.set_content(status_json(reports(), access_.allows(request)), "application/json");
    });
    server_.Get("/picture",
                [this](const Request& request, Response& response) { serve_picture(request, response); });
    server_.Get("/settings",
                [this](const Request& request, Response& response) { serve_settings(request, response); });
    history_.add_to(server_);
  }

  /// The file is read anew, so that a pasted shape keeps the edits that have not been reloaded yet.
  void serve_settings(const Request& request, Response& response) {
    if (!access_.allows(request)) return access_.refuse(response, "Settings");
    std::unique_lock lock(mutex_);
    const std::filesystem::path file = pipeline_file_;
    lock.unlock();
    try {
      check(is_regular_file(file), "{}: expected a file", file.string());
      response.set_content(source_settings_json(Yaml::load(file), request.get_param_value("source")),
                           "application/json");
    } catch (const std::exception& error) {
      send_text(response, 500, without_passwords(error.what()));
    }
  }

  void serve_picture(const Request& request, Response& response) {
    if (!access_.allows(request)) return access_.refuse(response, "Pictures");
    const std::string name = request.get_param_value("source");
    const std::shared_ptr<WatchedSource> source = find(name);
    if (!source) return send_text(response, 404, "There is no such source.");
    if (!picture_slots_.try_acquire()) return send_text(response, 429, "Too many picture requests at once.");
    try {
      if (const Ref<GstSample> frame = source->next_frame(picture_timeout)) {
        response.set_content(encoder_.encode(frame.get(), !registry_.of(name)->read().is_drawn),
                             "image/jpeg");
        response.set_header("Ocellus-Corners", picture_corners(frame.get()));
      } else {
        send_text(response, 503, "No frame arrived from this source in time.");
      }
    } catch (const std::exception& error) {
      send_text(response, 500, error.what());
    }
    picture_slots_.release();
  }

  std::shared_ptr<WatchedSource> find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto source = by_name_.find(name);
    return source != by_name_.end() ? source->second : nullptr;
  }

  std::vector<SourceReport> reports() {
    std::unique_lock lock(mutex_);
    const WatchedSources sources = sources_;
    lock.unlock();
    std::vector<SourceReport> all;
    for (const auto& source : sources) {
      const SourceStatus status = source->status();
      all.push_back({status, registry_.of(status.name)->read()});
    }
    return all;
  }

  Endpoint endpoint_;
  const Access access_;
  MetricsRegistry& registry_;

  std::mutex mutex_;
  std::filesystem::path pipeline_file_;
  WatchedSources sources_;
  std::map<std::string, std::shared_ptr<WatchedSource>> by_name_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<std::chrono::steady_clock::time_point> last_update_ = std::chrono::steady_clock::now();

  JpegEncoder encoder_;
  std::counting_semaphore<picture_threads> picture_slots_{picture_threads};
  HistoryRoutes history_{access_};
  httplib::Server server_;
  std::atomic<bool> has_stopped_ = false;
  std::thread listener_;
};

}  // namespace

std::unique_ptr<Monitor> start_monitor(const std::string& address, const std::string& token,
                                       MetricsRegistry& registry) {
  return std::make_unique<HttpMonitor>(address, token, registry);
}

}  // namespace ocellus::pipeline
