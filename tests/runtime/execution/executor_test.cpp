#include <thread>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/cpu_quota.hpp"
#include "runtime/execution/plan.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

Plan plan_of(const Model& model) {
  WeightCache weights;
  return make_plan(model, Core().device("CPU"), weights);
}

TEST(MemoryPlan, ALongChainNeedsTwoBuffers) {
  const NodePtr x = parameter(ElementType::f32, {1000});
  Port y = x;
  for (int i = 0; i < 50; ++i) y = sigmoid(y);
  EXPECT_LT(plan_of(Model({y}, {x})).arena_bytes, 3 * 1000 * sizeof(float));
}

TEST(MemoryPlan, PartsOfAResultAreWrittenInPlace) {
  const NodePtr x = parameter(ElementType::f32, {6, 40});
  const Port joined = concat({sigmoid(slice(x, 1, 8, 24)), relu(x)}, 1);
  EXPECT_EQ(plan_of(Model({reshape(joined, {-1})}, {x})).arena_bytes, 0U);
}

TEST(WeightCache, SharesWhatIsInUseAndForgetsTheRest) {
  WeightCache cache;
  const Tensor source = floats({1}, {1});
  int made = 0;
  const auto make = [&] { return Tensor::scalar(++made); };
  Tensor held = cache.get(source, "packed", make);
  cache.prune();
  EXPECT_EQ(cache.get(source, "packed", make).bytes(), held.bytes());
  held = {};
  cache.prune();
  EXPECT_EQ(cache.get(source, "packed", make).item<int>(), 2);
}

TEST(Executor, AnOutputCanBeFedBackAsTheInput) {
  const NodePtr x = parameter(ElementType::f32, {2, 2});
  InferRequest request = Core().compile_model(Model({transpose(x, {1, 0})}, {x})).create_infer_request();
  const Tensor original = floats({2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(request.infer(request.infer({original})).front(), original);
}

TEST(ExecutorThreads, ShareOneModelAcrossMoreShapesThanItCaches) {
  const NodePtr x = parameter(ElementType::f32, {1, 3, 4, -1});
  const Model model({relu(make_node(op::Convolution{}, {x, constant(random_tensor({5, 3, 2, 2}, 1))}))}, {x});
  const CompiledModel compiled = Core().compile_model(model);
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      InferRequest request = compiled.create_infer_request();
      for (unsigned i = 0; i < 60; ++i) {
        const std::vector inputs{random_tensor({1, 3, 4, 2 + (i * 7 + seed) % 45}, seed)};
        EXPECT_TRUE(close_to(request.infer(inputs).front(), evaluate(model, inputs).front()));
      }
    });
  }
}

TEST(CpuQuota, IsTheTightestOfAGroupAndItsAncestors) {
  const TemporaryFolder root;
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/box/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.write("v2", "0::/pod/box\n"), root.path()), 2.5);
  EXPECT_EQ(cpu_quota(root.write("free", "0::/\n"), root.path()), std::nullopt);

  root.write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.write("v1", "5:cpuset:/pod\n4:cpu,cpuacct:/docker/1\n"), root.path()), 0.5);
}

TEST(CpuQuota, IsFoundBelowAContainersOwnMount) {
  const TemporaryFolder root;
  root.write("cpu/cpu.cfs_quota_us", "800000\n");
  root.write("cpu/cpu.cfs_period_us", "100000\n");
  root.write("cpu/system.slice/site/cpu.cfs_quota_us", "150000\n");
  root.write("cpu/system.slice/site/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.write("inner", "1:cpu:/docker/1/system.slice/site\n"), root.path()), 1.5);
  EXPECT_EQ(cpu_quota(root.write("outer", "1:cpu:/docker/1\n"), root.path()), 8);
}

}  // namespace
}  // namespace ocellus::test
