// Tests DeliveryQueue against a fake broker. tests/tools/test_brokers.py tests against real brokers.
#include "elements/publish/delivery_queue.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;

struct FakeBroker {
  /// How many more messages the broker accepts before the connection breaks. At 0, connecting fails too.
  std::atomic<int> allowance = 0;
  std::atomic<int> failures = 0;
  std::atomic<std::size_t> largest_batch = 1000;
  /// How many of the next messages it refuses as over its quota.
  std::atomic<int> refusals = 0;
  /// Read this only after the queue has drained.
  std::vector<int> received;

  void expect_up() {
    if (allowance > 0) return;
    ++failures;
    fail("it is down.");
  }
};

class FakeLink : public BrokerLink {
 public:
  explicit FakeLink(FakeBroker& broker) : broker_(broker) { broker_.expect_up(); }

  void deliver(std::span<Message> messages, const std::stop_token& /*stop*/) override {
    check(messages.size() <= broker_.largest_batch, "it hangs up before it acknowledges any");
    for (Message& entry : messages) {
      broker_.expect_up();
      if (broker_.refusals > 0) {
        --broker_.refusals;
        entry.status = Message::Status::throttled;
        entry.rejection = "too fast";
        continue;
      }
      --broker_.allowance;
      entry.status = entry.topic == "closed" ? Message::Status::topic_rejected : Message::Status::delivered;
      entry.rejection = "not for you";
      if (entry.status == Message::Status::delivered) broker_.received.push_back(std::stoi(entry.text));
    }
  }

 private:
  FakeBroker& broker_;
};

std::vector<int> numbers(int first, int count) {
  std::vector<int> all(static_cast<std::size_t>(count));
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// A queue with two outputs, "all" and "alarms", which have ample room.
struct Sender {
  Sender(const DeliveryQueue::Settings& settings, FakeBroker& broker)
      : queue(settings, [&broker](const std::stop_token&) { return std::make_unique<FakeLink>(broker); }) {
    for (const char* output : {"all", "alarms"}) queue.attach(output, 1 << 30);
  }

  /// Posts messages of about 10 kB each.
  void post(const std::vector<int>& texts, Message like = {}) {
    if (like.output.empty()) like.output = "all";
    for (const int text : texts) {
      like.text = message("{:10000}", text);
      last = queue.post(like);
    }
  }
  void drain() {
    EXPECT_TRUE(queue.drain(last, {300s, [] { return false; }}));
  }

  DeliveryQueue queue;
  std::int64_t last = 0;
};

class DeliveryQueueTest : public testing::Test {
 protected:
  void await_failure() {
    for (const int before = broker.failures; broker.failures == before;) std::this_thread::sleep_for(1ms);
  }

  static inline int broker_count = 0;
  const std::string name = message("toy{}", ++broker_count);
  const BrokerStats& counts = broker_stats(name);
  FakeBroker broker;
};

class DeliveryQueueThread : public DeliveryQueueTest, public Sender {
 protected:
  DeliveryQueueThread() : Sender({name}, broker) {}
};

TEST_F(DeliveryQueueThread, KeepsTheOrderWhenTheConnectionBreaksMidBatch) {
  post(numbers(0, 1000));
  for (const int allowance : {1, 150}) {
    broker.allowance = allowance;
    while (broker.allowance > 0) std::this_thread::sleep_for(1ms);
    await_failure();
  }
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, numbers(0, 1000));
  EXPECT_EQ(counts.delivered, 1000);
  EXPECT_EQ(counts.waiting + counts.lost + counts.failing, 0);
}

TEST_F(DeliveryQueueThread, DropsTheOldestAndReportsHowMany) {
  queue.attach("all", 105'000);
  post(numbers(0, 100));
  await_failure();
  EXPECT_EQ(counts.waiting, 10);
  EXPECT_EQ(queue.take_lost_count("all", ""), 90);
  EXPECT_EQ(queue.take_lost_count("all", ""), 0);
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, numbers(90, 10));
  EXPECT_EQ(
      queue.take_warnings(),
      (std::vector{name + ": it is down; keeping messages and trying again", name + ": delivering again",
                   name + ": lost 90 messages (90 in all): the backlog is full"}));
  EXPECT_TRUE(queue.take_warnings(true).empty());
}

TEST_F(DeliveryQueueThread, MakesProgressWhenLargeBatchesBreakTheConnection) {
  broker.largest_batch = 4;
  post(numbers(0, 12));
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, numbers(0, 12));
}

TEST_F(DeliveryQueueThread, ContinuesPastARejectedTopicAndStopsTryingIt) {
  broker.allowance = 1000;
  for (const int round : {1, 2}) {
    post({0}, {.topic = "closed"});
    post({round});
    drain();
  }
  EXPECT_EQ(broker.received, (std::vector{1, 2}));
  EXPECT_EQ(broker.allowance, 997);
  EXPECT_EQ(queue.take_warnings().back(),
            name + ": lost 2 messages (2 in all): refused for the topic 'closed': not for you");
}

TEST_F(DeliveryQueueThread, KeepsTheMessagesWhenDrainingTimesOutOrIsCancelled) {
  post({1, 2});
  EXPECT_FALSE(queue.drain(last, {10ms, [] { return false; }}));
  EXPECT_TRUE(queue.drain(last, {300s, [] { return true; }}));
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, (std::vector{1, 2}));
}

TEST_F(DeliveryQueueThread, DropsEventsLastAndOnlyFromTheOutputThatIsFull) {
  queue.attach("all", 35'000);
  post({1}, {.output = "alarms"});
  post({2, 3}, {.has_event = true});
  post(numbers(4, 20));
  // With three events the output is full, so a fourth displaces the oldest, and a plain message none.
  post({24, 25}, {.has_event = true});
  post({26});
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, (std::vector{1, 3, 24, 25}));
  EXPECT_EQ(counts.lost, 22);
}

TEST_F(DeliveryQueueThread, RepeatsWhatAThrottlingBrokerRefuses) {
  post(numbers(0, 20));
  broker.refusals = 3;
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, numbers(0, 20));
  EXPECT_EQ(counts.lost, 0);
}

class SavedBacklog : public DeliveryQueueTest {
 protected:
  std::unique_ptr<Sender> start(const std::string& destination = "toy") {
    return std::make_unique<Sender>(DeliveryQueue::Settings{name, destination, state}, broker);
  }

  /// What a new run delivers of one stream's saved messages, without any of its own.
  std::vector<int> delivered_for(const std::string& stream, const std::string& destination = "toy") {
    const auto sender = start(destination);
    sender->queue.claim(stream);
    broker.allowance = 1000;
    sender->drain();
    broker.allowance = 0;
    return std::exchange(broker.received, {});
  }

  const TemporaryFolder folder;
  const std::filesystem::path state = folder / "state";
};

TEST_F(SavedBacklog, GoesOutOnceAndBeforeTheNextRunsMessages) {
  start()->post({1, 2});
  start()->post({3}, {.has_event = true});
  auto third = start();
  third->queue.claim("");
  third->post({4, 5});
  broker.allowance = 1000;
  third->drain();
  third.reset();
  EXPECT_EQ(std::exchange(broker.received, {}), numbers(1, 5));
  EXPECT_EQ(delivered_for(""), std::vector<int>());
  EXPECT_EQ(counts.waiting + counts.lost, 0);
}

TEST_F(SavedBacklog, IsBoundedAcrossRuns) {
  start()->post({1}, {.has_event = true});
  start()->post({2, 3, 4});
  const auto sender = start();
  sender->queue.attach("all", 35'000);
  sender->queue.claim("");
  sender->post({5});
  broker.allowance = 1000;
  sender->drain();
  EXPECT_EQ(broker.received, (std::vector{1, 4, 5}));
}

TEST_F(SavedBacklog, IsLeftToItsHolderItsStreamAndItsBroker) {
  auto holder = start();
  holder->post({1}, {.stream = "gate"});
  holder->post({2}, {.stream = "yard"});
  holder.reset();
  EXPECT_EQ(delivered_for("gate", "another"), std::vector<int>());

  FakeBroker unreachable;
  Sender other({name, "toy", state}, unreachable);
  other.post({3}, {.stream = "gate"});
  ASSERT_TRUE(other.queue.save());
  EXPECT_EQ(delivered_for("gate"), std::vector{1});
  EXPECT_EQ(delivered_for("yard"), std::vector{2});
}

TEST_F(SavedBacklog, MovesToANewFolderIfItsOwnIsDeleted) {
  auto sender = start();
  sender->post({1, 2});
  ASSERT_TRUE(sender->queue.save());
  std::filesystem::remove_all(state);
  sender->post({3});
  sender.reset();
  EXPECT_EQ(delivered_for(""), numbers(1, 3));
}

TEST_F(SavedBacklog, StaysInMemoryWhileTheDiskIsFull) {
  auto sender = start();
  sender->post({0});
  ASSERT_TRUE(sender->queue.save());

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{200'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  sender->post(numbers(1, 50));
  const bool is_saved = sender->queue.save();
  const std::vector<std::string> warnings = sender->queue.take_warnings();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_FALSE(is_saved);
  ASSERT_FALSE(warnings.empty());
  EXPECT_TRUE(warnings.back().ends_with("keeping the backlog in memory until it can be saved"));
  sender.reset();
  EXPECT_EQ(delivered_for(""), numbers(0, 51));
}

}  // namespace
}  // namespace ocellus::test
