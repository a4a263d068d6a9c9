#include "python/native/calls.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "models/support/application_error.hpp"
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

std::atomic<bool> is_exiting = false;
std::atomic<int> pending_aborts = 0;

/// A queue from native threads to one Python thread.
template <class Item>
class Inbox {
 public:
  void put(std::shared_ptr<Item> item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    filled_.notify_one();
  }

  std::shared_ptr<Item> take() {
    const WithoutGil released;
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [&] { return !items_.empty(); });
    std::shared_ptr<Item> item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<std::shared_ptr<Item>> items_;
};

class Call {
 public:
  explicit Call(PythonCall call) : call_(std::move(call)) {}

  py::tuple start() {
    // Let go of the arguments, so that a frame's buffer is no longer shared when the function has returned.
    const auto prepare = std::exchange(call_.prepare, nullptr);
    return is_abandoned_ || is_exiting ? py::tuple() : prepare();
  }

  void finish(const py::object& returned) {
    if (call_.accept && !is_abandoned_) call_.accept(returned);
    end(nullptr);
  }

  void skip() { end(std::make_exception_ptr(Cancelled())); }

  void fail(const py::object& error, const std::string& text) {
    PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
    const PythonException cause{py::error_already_set()};
    end(std::make_exception_ptr(ApplicationError(text, std::make_exception_ptr(cause))));
  }

  void wait(const std::function<bool()>& gives_up) {
    constexpr std::chrono::milliseconds interval(50);
    std::unique_lock lock(mutex_);
    while (!ended_.wait_for(lock, interval, [&] { return has_ended_; })) {
      is_abandoned_ = gives_up();
      if (is_abandoned_) throw Cancelled();
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void end(std::exception_ptr error) {
    const std::scoped_lock lock(mutex_);
    error_ = std::move(error);
    has_ended_ = true;
    ended_.notify_one();
  }

  PythonCall call_;
  std::atomic<bool> is_abandoned_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::exception_ptr error_;
};

/// One native thread's calls. A null call ends the Python thread that serves them.
using Channel = Inbox<Call>;

/// The channels that have no Python thread yet. It is never destroyed, as a daemon thread waits on it.
std::atomic<Inbox<Channel>*> new_channels = nullptr;

class OpenChannel {
 public:
  OpenChannel() { new_channels.load()->put(channel_); }
  ~OpenChannel() { channel_->put(nullptr); }
  OpenChannel(const OpenChannel&) = delete;
  OpenChannel& operator=(const OpenChannel&) = delete;

  void put(std::shared_ptr<Call> call) const { channel_->put(std::move(call)); }

 private:
  const std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
};

/// Throws the innermost cause, which the module's other translators then get.
void unwrap_application_error(std::exception_ptr thrown) {
  while (true) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ApplicationError& error) {
      thrown = error.cause;
    }
  }
}

}  // namespace

void call_python(PythonCall call, const std::function<bool()>& gives_up) {
  const auto is_too_late = [&] { return is_exiting || gives_up(); };
  if (is_too_late()) throw Cancelled();
  thread_local std::optional<OpenChannel> channel;
  if (!channel) channel.emplace();
  const auto pending = std::make_shared<Call>(std::move(call));
  channel->put(pending);
  try {
    pending->wait(is_too_late);
  } catch (...) {
    // The channel's Python thread may be stuck, or may never have started.
    channel.reset();
    throw;
  }
}

PendingAbort::PendingAbort() { ++pending_aborts; }

PendingAbort::~PendingAbort() { --pending_aborts; }

bool PendingAbort::exists() { return pending_aborts > 0; }

void bind_calls(py::module_& module) {
  py::register_local_exception_translator(unwrap_application_error);
  bind_class<Call, std::shared_ptr<Call>>(module, "Call")
      .def("start", &Call::start)
      .def("finish", &Call::finish)
      .def("skip", &Call::skip)
      .def("fail", &Call::fail);
  bind_class<Channel, std::shared_ptr<Channel>>(module, "Channel").def("take", &Channel::take);
  // After a fork the old inbox is of no use, since it counts a thread that the child lacks as waiting.
  module.def("open_channels", [] { new_channels = new Inbox<Channel>; });
  module.def("next_channel", [] { return new_channels.load()->take(); });
  module.def("abandon_calls", [] { is_exiting = true; });
}

}  // namespace ocellus::python
