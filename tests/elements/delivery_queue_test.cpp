// Tests DeliveryQueue against a fake broker. tests/tools/test_brokers.py tests against real brokers.
#include "elements/publish/delivery_queue.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;

struct FakeBroker {
  /// How many more messages the broker accepts before the connection breaks. At 0, connecting fails too.
  std::atomic<int> allowance = 0;
  std::atomic<int> failures = 0;
  std::atomic<std::size_t> largest_batch = 1000;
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

class DeliveryQueueThread : public testing::Test {
 protected:
  DeliveryQueueThread() { queue.set_capacity(1 << 30); }

  /// Posts messages of about 10 kB each.
  void post(const std::vector<int>& texts, const std::string& topic = "open") {
    for (const int text : texts) last = queue.post({topic, "", message("{:10000}", text)});
  }
  void drain() {
    queue.drain(last, 300s, [] { return false; });
  }
  void await_failure() {
    for (const int before = broker.failures; broker.failures == before;) std::this_thread::sleep_for(1ms);
  }

  static inline int broker_count = 0;
  const std::string name = message("toy{}", ++broker_count);
  const BrokerStats& counts = broker_stats(name);
  FakeBroker broker;
  DeliveryQueue queue{name, [this](const std::stop_token&) { return std::make_unique<FakeLink>(broker); }};
  std::uint64_t last = 0;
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
  queue.set_capacity(105'000);
  post(numbers(0, 100));
  await_failure();
  EXPECT_EQ(counts.waiting, 10);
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
    post({0}, "closed");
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
  EXPECT_THROW(queue.drain(last, 10ms, [] { return false; }), Error);
  queue.drain(last, 300s, [] { return true; });
  broker.allowance = 1000;
  drain();
  EXPECT_EQ(broker.received, (std::vector{1, 2}));
}

}  // namespace
}  // namespace ocellus::test
