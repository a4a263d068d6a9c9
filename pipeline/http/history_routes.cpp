#include "pipeline/http/history_routes.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

struct HistoryRoutes::Call {
  const httplib::Request& request;
  httplib::Response& response;
  const History& history;
  /// The byte ranges that the request asks for.
  httplib::Ranges ranges;
  /// One of the threads is taken for as long as a copy of this is held.
  std::shared_ptr<void> slot;

  std::string text(const char* name) const { return request.get_param_value(name); }

  std::int64_t number(const char* name, std::int64_t otherwise) const {
    gint64 value = otherwise;
    if (request.has_param(name) &&
        !g_ascii_string_to_signed(text(name).c_str(), 10, Period().start, Period().end, &value, nullptr))
      fail_as(ErrorKind::settings, "{}: expected a whole number", name);
    return value;
  }

  std::vector<std::string> list(const char* name) const {
    return request.has_param(name) ? std::vector{text(name)} : std::vector<std::string>();
  }

  std::size_t store() const { return static_cast<std::size_t>(number("store", 0)); }

  /// Sends the file, or the one range of it that is asked for. Several ranges get the whole file, as RFC 9110
  /// allows.
  void send(const std::shared_ptr<EventFile>& file) const {
    const auto size = static_cast<ssize_t>(file->size());
    response.set_header("Accept-Ranges", "bytes");
    if (ranges.size() == 1) {
      auto [first, last] = ranges.front();
      if (first < 0) first = std::max<ssize_t>(size - std::exchange(last, -1), 0);
      if (first >= size) {
        response.set_header("Content-Range", message("bytes */{}", size));
        return send_text(response, 416, "The file has no such range.");
      }
      ranges_of(request) = {{first, last < 0 ? size - 1 : std::min(last, size - 1)}};
    }
    response.set_content_provider(
        file->size(), file->media_type(),
        [file, slot = slot](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
          const std::string bytes = file->read(offset, std::min<std::size_t>(length, 1 << 16));
          return !bytes.empty() && sink.write(bytes.data(), bytes.size());
        });
  }

  /// cpp-httplib applies a request's ranges to any response, without checking them against its length.
  static httplib::Ranges& ranges_of(const httplib::Request& request) {
    return const_cast<httplib::Request&>(request).ranges;
  }
};

void HistoryRoutes::configure(const Config& config) {
  auto history = std::make_shared<const History>(config);
  const std::scoped_lock lock(mutex_);
  history_ = std::move(history);
}

void HistoryRoutes::add_to(httplib::Server& server) {
  const auto route = [&](const char* path, Handler handler) {
    server.Get(path, [this, handler = std::move(handler)](const httplib::Request& request,
                                                          httplib::Response& response) {
      answer(request, response, handler);
    });
  };
  route("/day", [](const Call& call) {
    const std::string day = call.request.has_param("day") ? call.text("day") : "today";
    call.response.set_content(call.history.day_json(call.store(), day), "application/json");
  });
  route("/events", [](const Call& call) {
    const StoreFilter filter{{call.number("since", Period().start), call.number("until", Period().end)},
                             call.list("stream"),
                             call.list("type")};
    std::optional<EventPosition> after;
    if (call.request.has_param("row")) after = {call.number("time", 0), call.number("row", 0)};
    call.response.set_content(call.history.events_json(call.store(), filter, after), "application/json");
  });
  route("/snapshot", [](const Call& call) {
    const std::shared_ptr<EventFile> file =
        call.history.open_file(call.text("event"), History::Media::snapshot);
    call.request.has_param("small") ? call.response.set_content(file->thumbnail(), "image/jpeg")
                                    : call.send(file);
  });
  route("/clip", [](const Call& call) {
    call.send(call.history.open_file(call.text("event"), History::Media::clip));
  });
  route("/clip-link", [this](const Call& call) {
    const std::string event = call.text("event");
    const bool is_mp4 = call.history.open_file(event, History::Media::clip)->media_type() == "video/mp4";
    const Ref<gchar> escaped(g_uri_escape_string(event.c_str(), nullptr, FALSE));
    call.response.set_content(message(R"({{"url": "clip?event={}&{}", "extension": "{}"}})", escaped.get(),
                                      access_.signed_query(event), is_mp4 ? "mp4" : "mkv"),
                              "application/json");
  });
}

void HistoryRoutes::answer(const httplib::Request& request, httplib::Response& response,
                           const Handler& handler) {
  httplib::Ranges ranges = std::exchange(Call::ranges_of(request), {});
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const History> history = history_;
  lock.unlock();
  if (!history->has_store() && request.path == "/day") {
    response.status = 204;
    return;
  }
  const bool is_signed =
      request.path == "/clip" && access_.has_signed_query(request, request.get_param_value("event"));
  if (!is_signed && !access_.allows(request)) return access_.refuse(response, "Events");
  if (!slots_.try_acquire()) return send_text(response, 429, "Too many requests for events at once.");
  const std::shared_ptr<void> slot(nullptr, [this](void* /*nothing*/) { slots_.release(); });
  try {
    handler({request, response, *history, std::move(ranges), slot});
  } catch (const std::exception& error) {
    const ErrorKind kind = origin_of(error, {}).kind;
    send_text(response,
              kind == ErrorKind::not_found  ? 404
              : kind == ErrorKind::settings ? 400
                                            : 500,
              error.what());
  }
}

}  // namespace ocellus::pipeline
