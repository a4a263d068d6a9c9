// A forked child gets errors where it would wait for its parent's threads, and can destroy what it inherits.
// tests/python/test_forks.py has the forks that need a new process.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <future>
#include <optional>
#include <vector>

#include "ocellus/detector.hpp"
#include "ocellus/pipeline.hpp"
#include "ocellus/runtime.hpp"
#include "ocellus/tracker.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/worker_blocker.hpp"

namespace ocellus::test {
namespace forks {

/// Returns the child's status, which is 0 unless an expectation fails or it hangs.
int status_of_child(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(work());
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

void expect_refusals(const std::vector<std::function<void()>>& calls) {
  for (std::size_t i = 0; i < calls.size(); ++i)
    EXPECT_THAT(calls[i], testing::ThrowsMessage<Error>(testing::HasSubstr("was forked"))) << "call " << i;
}

TEST(Forks, AChildIsRefusedInferenceAndDestroysARequestThatIsRunning) {
  const NodePtr x = parameter(ElementType::f32, {1});
  const Model model({x + 1}, {x});
  // AUTO has a thread of its own, which its destructor joins.
  std::optional<CompiledModel> automatic = Core().compile_model(model, "AUTO:REFERENCE,CPU");
  std::optional<InferRequest> request = Core().compile_model(model).create_infer_request();
  WorkerBlocker blocker;
  request->start_async();

  const auto in_child = [&] {
    expect_refusals({[&] { request->wait(); }, [&] { request->wait_for(std::chrono::hours(1)); },
                     [&] { request->infer(); }, [&] { request->start_async(); },
                     [&] { automatic->create_infer_request(); }, [&] { Core().compile_model(model); }});
    request.reset();
    automatic.reset();
  };
  EXPECT_EQ(status_of_child(in_child), 0);
  blocker.open();
  request->wait();
  EXPECT_EQ(request->output_tensor().item<float>(), 1);
}

TEST(Forks, AChildIsRefusedModelsStepsAndPipelinesAndDestroysThem) {
  Toys toys;
  const std::string model = toys.spot();
  const std::vector<std::uint8_t> white(std::size_t{64} * 64, 255);
  const ImageView image{PixelFormat::gray8, 64, 64, {{{white.data(), 64}}}};
  std::optional<Detector> detector(std::in_place, model, StepProperties{{"batch-timeout", "1"}});
  std::optional<ImageStream> stream = detector->stream();
  std::optional<ImageStream> other_stream = detector->stream();
  std::optional<Tracker> tracker(std::in_place);
  FrameResults found = (*detector)(image);

  const Site site = Site::parse("sources: {a: {push: recorded}}\npipeline: [track]");
  std::promise<AnalysedFrame> first;
  std::optional<ocellus::Pipeline> pipeline(std::in_place, site,
                                            PipelineOptions{.on_frame =
                                                                [&](const AnalysedFrame& frame) {
                                                                  if (frame.results().frame == 0)
                                                                    first.set_value(frame);
                                                                },
                                                            .tunes_allocator = false});
  pipeline->push("a", image, 0);
  std::optional<AnalysedFrame> frame = first.get_future().get();

  const auto in_child = [&] {
    expect_refusals({[&] { (*detector)(image); }, [&] { detector->stream(); }, [&] { (*stream)(image); },
                     [&] { (*tracker)(found); }, [&] { const Detector another(model); },
                     [&] { const ocellus::Pipeline another(site); }, [&] { pipeline->push("a", image, 1); },
                     [&] { pipeline->end("a"); }, [&] { pipeline->finish(); }, [&] { pipeline->wait(); },
                     [&] { pipeline->status(); }, [&] { frame->pixels(); }});
    EXPECT_EQ(frame->results().stream, "a");
    pipeline->stop();
    pipeline.reset();
    frame.reset();
    detector.reset();
    *stream = std::move(*other_stream);
    stream.reset();
    tracker.reset();
  };
  EXPECT_EQ(status_of_child(in_child), 0);
  EXPECT_TRUE(pipeline->push("a", image, 40'000'000));
  pipeline->finish();
  pipeline->wait();
  EXPECT_EQ(pipeline->status().at(0).frames, 2);
  EXPECT_EQ((*detector)(image).objects.size(), 1);
}

}  // namespace forks
}  // namespace ocellus::test
