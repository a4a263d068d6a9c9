#include "tools/command/reload_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "elements/support/logging.hpp"
#include "models/support/text.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {
namespace {

/// The first byte of an answer. A request is the environment's entries, each followed by a NUL.
constexpr char applied_mark = '+';
constexpr char refused_mark = '-';

/// Calls bind() or connect() with the address of a process's socket.
bool attach(int (*call)(int, const sockaddr*, socklen_t), int socket, int process) {
  const std::string name = message("ocellus/reload/{}", process);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  return call(socket, reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) == 0;
}

/// Each end sends one message, which ends when that end stops sending.
class Connection {
 public:
  explicit Connection(int socket) : socket_(socket) {}
  ~Connection() {
    if (socket_ >= 0) close(socket_);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  int socket() const { return socket_; }

  ucred peer() const {
    ucred credentials{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
    socklen_t size = sizeof credentials;
    getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    return credentials;
  }

  void set_timeout(int seconds) const {
    const timeval time{.tv_sec = seconds, .tv_usec = 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(socket_, SOL_SOCKET, option, &time, sizeof time);
  }

  void send_message(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t count = send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) break;
      if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
    }
    shutdown(socket_, SHUT_WR);
  }

  std::optional<std::string> receive_message() const {
    std::string text;
    std::array<char, 4096> block{};
    while (text.size() <= max_text_bytes) {
      const ssize_t count = recv(socket_, block.data(), block.size(), 0);
      if (count == 0) return text;
      if (count < 0 && errno != EINTR) break;
      if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
    }
    return std::nullopt;
  }

 private:
  const int socket_;
};

pipeline::Variables parse_variables(const std::string& request) {
  pipeline::Variables variables;
  for (const std::string& entry : split(request, '\0')) {
    if (const std::size_t at = entry.find('='); at != std::string::npos)
      variables.emplace(entry.substr(0, at), entry.substr(at + 1));
  }
  return variables;
}

}  // namespace

ReloadListener::ReloadListener() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (!attach(bind, socket_, getpid()) || listen(socket_, 8) != 0)
    Log::pipeline().warning("cannot listen for `ocellus reload`: {}", std::strerror(errno));
}

ReloadListener::~ReloadListener() { close(socket_); }

void ReloadListener::poll(const std::function<ReloadOutcome(const pipeline::Variables&)>& reload) const {
  const Connection client(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC));
  if (client.socket() < 0) return;
  if (const uid_t user = client.peer().uid; user != 0 && user != geteuid()) return;
  client.set_timeout(5);
  const std::optional<std::string> request = client.receive_message();
  // A last empty entry shows that the request is whole.
  if (!request || !request->ends_with(std::string(2, '\0'))) return;
  const ReloadOutcome outcome = reload(parse_variables(*request));
  client.send_message((outcome.is_applied ? applied_mark : refused_mark) + outcome.text);
}

void expect_same_process_settings(const pipeline::Variables& variables) {
  for (const char* name :
       {"OCELLUS_HTTP_TOKEN", "OCELLUS_MODEL_PATH", "OCELLUS_DEVICE_PATH", "OCELLUS_OFFLINE",
        "OCELLUS_ORT_LIBRARY", "OCELLUS_OPENVINO_LIBRARY", "OCELLUS_ENGINE_CACHE"}) {
    const char* const before = std::getenv(name);
    const auto now = variables.find(name);
    check((now != variables.end() ? now->second : "") == (before != nullptr ? before : ""),
          "{} has changed, which takes a restart", name);
  }
}

ReloadOutcome request_reload(int process) {
  const Connection server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Anyone can take an abstract socket's name, and the environment may hold passwords.
  if (!attach(connect, server.socket(), process) || server.peer().pid != process)
    throw RuntimeFailure(message("there is no `ocellus run` with the process id {}", process));
  if (geteuid() != 0 && server.peer().uid != geteuid())
    throw RuntimeFailure(message("the process {} belongs to another user", process));
  std::string request(1, '\0');
  for (char** entry = environ; *entry != nullptr; ++entry) request.append(*entry).push_back('\0');
  server.send_message(request + '\0');
  const std::string answer = server.receive_message().value_or("");
  if (answer.empty()) throw RuntimeFailure(message("the process {} ended without reloading", process));
  return {answer.front() == applied_mark, answer.substr(1)};
}

}  // namespace ocellus::command
