#include "runtime/serving/server.hpp"

#include <gtest/gtest.h>

#include <future>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/registry.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/serving/tensor_pool.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/worker_blocker.hpp"

namespace ocellus::serving {
namespace {

using namespace std::chrono_literals;
using test::WorkerBlocker;

struct JobResult {
  float value = 0;
  int batch_size = 0;
};

/// Fills a sample with one number, and returns the first element of the first output. A negative number makes
/// write_input() throw.
class NumberJob : public Job {
 public:
  NumberJob(float number, Shape shape, std::shared_ptr<State> state)
      : Job(std::move(shape), std::move(state)), number_(number) {}
  std::future<JobResult> result() { return result_.get_future(); }

  void write_input(const Tensor& input) const override {
    check(number_ >= 0, "a bad sample");
    std::ranges::fill(input.values<float>(), number_);
  }
  void finish(std::span<const Tensor> outputs, int batch_size) override {
    result_.set_value({outputs[0].data<float>()[0], batch_size});
  }
  void fail(std::exception_ptr error) noexcept override { result_.set_exception(error); }

 private:
  float number_;
  std::promise<JobResult> result_;
};

std::future<JobResult> submit_number(Client& client, float number, std::shared_ptr<State> state = {},
                                     Shape shape = {1, 2}) {
  auto job = std::make_unique<NumberJob>(number, std::move(shape), std::move(state));
  std::future<JobResult> result = job->result();
  std::vector<std::unique_ptr<Job>> jobs;
  jobs.push_back(std::move(job));
  client.submit(std::move(jobs));
  return result;
}

std::shared_ptr<Server> serve(const Model& model, int batch_size, std::chrono::milliseconds timeout = 0ms,
                              const std::vector<Feedback>& feedback = {}) {
  return std::make_shared<Server>(model, feedback, ServingOptions{"CPU", batch_size, timeout});
}

Model model_of(const PartialShape& shape, const std::function<Port(Port)>& body) {
  const NodePtr x = parameter(ElementType::f32, shape, "x");
  return {{body(x)}, {x}};
}

Model doubler(const PartialShape& shape = {-1, 2}) {
  return model_of(shape, [](const Port& x) { return x * 2; });
}

/// A model that sums its inputs in a state of shape {2, N, 2}, like that of a recurrent layer.
Model accumulator(bool with_variable) {
  const NodePtr x = parameter(ElementType::f32, {1, 2}, "x");
  const NodePtr past = with_variable ? make_node(op::ReadValue{"sum", ElementType::f32, {2, 1, 2}})
                                     : parameter(ElementType::f32, {2, 1, 2}, "past");
  const Port next = past + x;
  next.add_name("next");
  const Port total = gather(next, 1, 0);
  if (with_variable) return {{total}, {x}, {make_node(op::Assign{"sum"}, {next})}};
  return {{total, next}, {x, past}};
}

TEST(ServerThreads, EverySlotOfABatchGetsItsOwnResult) {
  const auto hard_coded = [](std::int64_t size) {
    return model_of({size, 2}, [=](const Port& x) { return reshape(reshape(x, {size * 2}) * 2, {size, 2}); });
  };
  const Model flattened = model_of({1, 2}, [](const Port& x) { return reshape(x * 2, {1, 1, -1}); });
  for (const int size : {1, 3, 4, 8}) {
    const std::vector<std::pair<Model, int>> cases{{doubler(), size},       {doubler({1, 2}), size},
                                                   {doubler({4, 2}), size}, {hard_coded(size), size},
                                                   {hard_coded(1), 1},      {flattened, 1}};
    for (const auto& [model, batch_size] : cases) {
      Client client(serve(model, size, 1h));
      std::vector<std::future<JobResult>> results;
      for (int i = 0; i <= size; ++i) results.push_back(submit_number(client, static_cast<float>(i)));
      client.flush_batch();
      for (int i = 0; i <= size; ++i) {
        const JobResult result = results[i].get();
        EXPECT_EQ(result.value, 2 * i) << to_string(model);
        EXPECT_EQ(result.batch_size, i < size ? batch_size : 1) << to_string(model);
      }
    }
  }
}

TEST(ServerThreads, AModelThatMixesItsSamplesRunsThemOneByOne) {
  const auto plus_mean = [](const Port& x) { return x + reduce(op::ReduceKind::mean, x, {0, 1}, true); };
  Client client(serve(model_of({-1, 2}, plus_mean), 2, 1h));
  auto first = submit_number(client, 1);
  auto second = submit_number(client, 5);
  EXPECT_EQ(first.get().value, 2);
  EXPECT_EQ(second.get().value, 10);
}

TEST(ServerThreads, AModelThatTakesTheRangeOfItsInputIsNeverBatched) {
  // The range has an effect only above 100, so a trial with small samples finds nothing.
  const auto plus_excess = [](const Port& x) {
    return x + relu(reduce(op::ReduceKind::maximum, x, {0, 1}, false) - 100);
  };
  Client client(serve(model_of({-1, 2}, plus_excess), 2, 1h));
  for (const float other : {2.0F, 500.0F}) {
    auto first = submit_number(client, 1);
    auto second = submit_number(client, other);
    EXPECT_EQ(first.get().value, 1);
    EXPECT_EQ(second.get().batch_size, 1);
  }
}

TEST(ServerThreads, EmptyResultsDoNotProveThatEverySlotIsFilled) {
  // Like a detector that loops over two pictures only. It finds nothing in a number below 10.
  const auto fills_two_slots = [](const Port& x) {
    const Port place = make_node(op::CumSum{}, {x * 0 + 1, constant(Tensor::scalar(std::int64_t{0}))});
    return select(greater(x, 10), x, x * 0) * convert(less(place, 3), ElementType::f32);
  };
  Client client(serve(model_of({-1, 2}, fills_two_slots), 4, 1h));
  for (const float number : {1.0F, 20.0F, 20.0F, 20.0F}) {
    std::vector<std::future<JobResult>> results;
    for (int job = 0; job < 4; ++job) results.push_back(submit_number(client, number));
    for (auto& result : results) EXPECT_EQ(result.get().value, number > 10 ? number : 0);
  }
}

TEST(ServerThreads, EachStreamKeepsItsOwnStateInsideBatches) {
  for (const bool with_variable : {false, true}) {
    const std::vector<Feedback> feedback(with_variable ? 0 : 1, {"past", "next", 1});
    Client client(serve(accumulator(with_variable), 3, 1h, feedback));
    const std::array states{std::make_shared<State>(), std::make_shared<State>(), std::make_shared<State>()};
    std::vector<std::future<JobResult>> results;
    for (int stream = 0; stream < 3; ++stream) {
      for (int step = 0; step < 4; ++step)
        results.push_back(submit_number(client, static_cast<float>(stream + 1), states[stream]));
    }
    for (int job = 0; job < 12; ++job) {
      const JobResult result = results[job].get();
      EXPECT_EQ(result.value, (job / 4 + 1) * (job % 4 + 1));
      EXPECT_EQ(result.batch_size, 3);
    }
  }
}

TEST(ServerThreads, OneBadJobFailsAloneAndKeepsItsState) {
  Client client(serve(accumulator(true), 2, 1h));
  const auto good = std::make_shared<State>();
  const auto bad = std::make_shared<State>();
  std::array results{submit_number(client, 1, good), submit_number(client, 10, bad),
                     submit_number(client, 1, good), submit_number(client, -1, bad),
                     submit_number(client, 1, good), submit_number(client, 10, bad)};
  EXPECT_EQ(results[4].get().value, 3);
  EXPECT_EQ(results[5].get().value, 20);
  EXPECT_TRUE(test::fails_with([&] { results[3].get(); }, {"a bad sample"}));
}

TEST(ServerThreads, ADeadlineEndsTheWaitAndOnlyEqualShapesShareABatch) {
  Client client(serve(doubler({-1, -1}), 8, 5ms));
  WorkerBlocker blocker;
  std::array results{submit_number(client, 1), submit_number(client, 2, {}, {1, 3}),
                     submit_number(client, 3)};
  client.flush_batch();
  blocker.open();
  EXPECT_EQ(results[0].get().batch_size, 2);
  EXPECT_EQ(results[1].get().batch_size, 1);
  EXPECT_EQ(submit_number(client, 4).get().value, 8);
}

TEST(ServerThreads, ByDefaultOnlySmallModelsBatchAndNoWorkerStaysIdle) {
  for (const auto& [width, jobs_per_worker, batch_size] : {std::tuple(2, 1, 1), {2, 3, 3}, {100'000, 3, 1}}) {
    Client client(serve(doubler({1, width}), 0));
    WorkerBlocker blocker;
    std::vector<std::future<JobResult>> results;
    for (int i = 0; i < jobs_per_worker * thread_budget(); ++i)
      results.push_back(submit_number(client, 1, {}, {1, width}));
    blocker.open();
    EXPECT_EQ(results.front().get().batch_size, batch_size);
  }
}

TEST(ServerThreads, ALongBacklogDelaysOnlyItsOwnClient) {
  const auto server = serve(doubler(), 2);
  Client busy(server);
  Client quiet(server);
  WorkerBlocker blocker;
  auto first = submit_number(busy, 1);
  auto second = submit_number(busy, 1);
  auto late = submit_number(quiet, 1);
  blocker.open();
  // The second client's job goes into the first batch, ahead of the first client's second job.
  EXPECT_EQ(first.get().batch_size, 2);
  EXPECT_EQ(late.get().batch_size, 2);
  EXPECT_EQ(second.get().batch_size, 1);
}

TEST(ServerThreads, WithdrawnJobsNeverRun) {
  const auto server = serve(doubler(), 4, 1h);
  Client staying(server);
  auto kept = submit_number(staying, 1);
  std::future<JobResult> dropped;
  {
    Client leaving(server);
    dropped = submit_number(leaving, 2);
  }
  EXPECT_THROW(dropped.get(), std::future_error);
  staying.flush_batch();
  EXPECT_EQ(kept.get().batch_size, 1);
}

TEST(ServerThreads, WithdrawingCancelsALoopThatNeverEnds) {
  const NodePtr value = parameter(ElementType::f32, {1, 2});
  const op::Loop loop{.body = std::make_shared<Model>(Ports{value + 1}, Nodes{value}),
                      .feeds = {op::Feed::carried(2, 0)},
                      .yields = {op::Yield::last(0)}};
  const auto endless = [&](const Port& x) {
    return Port(
        make_node(loop, {constant(Tensor::scalar<std::int64_t>(-1)), constant(Tensor::scalar(true)), x}));
  };
  Client client(serve(model_of({1, 2}, endless), 1));
  auto result = submit_number(client, 1);
  ASSERT_EQ(result.wait_for(50ms), std::future_status::timeout);
  client.withdraw();
  EXPECT_EQ(result.wait_for(0ms), std::future_status::ready);
}

TEST(ServerThreads, OneIdentityAndOptionsGiveOneServer) {
  const auto shared = [](const std::string& identity, int batch_size) {
    return Server::shared(identity, doubler(), {}, {.batch_size = batch_size});
  };
  const auto first = shared("a", 1);
  EXPECT_EQ(shared("a", 1), first);
  EXPECT_NE(shared("b", 1), first);
  EXPECT_NE(shared("a", 2), first);
}

TEST(RegistryThreads, CreatingOneObjectDoesNotBlockAnotherAndAFailureIsRetried) {
  const auto make = [] { return std::make_shared<int>(7); };
  const auto outer = find_or_make<int>("outer", [&] {
    return std::async(std::launch::async, [&] { return find_or_make<int>("inner", make); }).get();
  });
  EXPECT_EQ(find_or_make<int>("outer", make), outer);
  EXPECT_THROW(find_or_make<int>("bad", []() -> std::shared_ptr<int> { fail("no"); }), Error);
  EXPECT_EQ(*find_or_make<int>("bad", make), 7);
}

TEST(TensorPool, ReusesMemoryOnlyOnceItIsFree) {
  const TensorPool pool;
  Tensor first = pool.make(ElementType::f32, {100});
  const std::byte* const memory = first.bytes();
  const Tensor second = pool.make(ElementType::f32, {100});
  EXPECT_NE(second.bytes(), memory);
  first = {};
  EXPECT_EQ(pool.make(ElementType::i32, {10, 10}).bytes(), memory);
}

}  // namespace
}  // namespace ocellus::serving
