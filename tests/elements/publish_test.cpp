#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <numbers>
#include <thread>

#include "models/support/text.hpp"
#include "tests/elements/harness.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

std::string publish_to(const std::filesystem::path& file, const std::string& properties = "") {
  return "ocelluspublish stream=gate file-path=" + file.string() + " " + properties;
}

/// What is written for one frame of 200x100 with these results.
std::string line_for(FrameResults results, const std::string& properties = "") {
  const TemporaryFolder folder;
  Harness harness(publish_to(folder / "new/out.jsonl", properties), video_caps(200, 100));
  results.width = 200;
  results.height = 100;
  harness.process(with_results(make_frame(video_caps(200, 100), 2), std::move(results)));
  return read_file(folder / "new/out.jsonl");
}

testing::AssertionResult contains_text(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos ? testing::AssertionSuccess()
                                              : testing::AssertionFailure() << text;
}

const std::string start =
    R"({"stream":"gate","frame":0,"timestamp":80000000,"resolution":{"width":200,"height":100},)";

TEST(Publish, WritesDlStreamersLayout) {
  FrameResults results;
  results.add({.box = {150.4F, -5, 230, 50},
               .label = "person",
               .confidence = 0.84F,
               .track_id = 7,
               .description = {.attributes = {{"color", "black", 6, 0.9F, {}, {}, "attributes"}}}});
  EXPECT_EQ(line_for(results),
            start +
                R"("objects":[{"x":150,"y":0,"w":50,"h":50,"roi_type":"person","region_id":1,"id":7,)"
                R"("detection":{"label":"person","label_id":0,"confidence":0.84,)"
                R"("bounding_box":{"x_min":0.752,"y_min":0.0,"x_max":1.0,"y_max":0.5}},)"
                R"("color":{"label":"black","label_id":6,"confidence":0.9,"model":{"name":"attributes"}}}]})"
                "\n");
}

TEST(Publish, WritesEmptyFramesOnlyWhenAsked) {
  EXPECT_EQ(line_for({}), "");
  EXPECT_EQ(line_for({}, "add-empty-results=true"), start + "\"objects\":[]}\n");
  EXPECT_EQ(line_for({.analysed = false}, "add-empty-results=true"),
            start + "\"analysed\":false,\"objects\":[]}\n");
}

TEST(Publish, CarriesEveryKindOfResult) {
  const auto cells = std::make_shared<std::vector<std::uint8_t>>(std::vector<std::uint8_t>{0, 0, 2, 2, 2, 0});
  FrameResults results{.events = {{"sound", "speech", 0.5F, 10, 20}}};
  results.description.mask = {
      {0, 0, 200, 100}, 3, 2, cells, std::make_shared<Labels>(Labels{"sky", "car", "road"})};
  results.description.attributes = {{.name = "scene", .label = "yard", .model = "m"},
                                    {.name = "scene", .label = "lot"}};
  results.add({.box = {10, 40, 50, 60},
               .rotation = std::numbers::pi_v<float> / 2,
               .parent_id = 9,
               .predicted = true,
               .description = {.attributes = {{.name = "id", .embedding = {0.6F, -0.8F}},
                                              {.name = "age", .label = "32", .value = 31.5F}},
                               .keypoints = {{{1.25F, 2}, 0.5F}},
                               .skeleton = std::make_shared<Skeleton>(Skeleton{{"nose"}})}});
  const std::string line = line_for(results);
  for (const char* part : {
           R"("x":20,"y":30,"w":20,"h":40)",
           R"("parent_id":9,"predicted":true)",
           R"("rotated_box":{"x_center":30.0,"y_center":50.0,"w":40.0,"h":20.0,"angle":1.570796})",
           R"("attribute_id":{"embedding":[0.6,-0.8])",
           R"("age":{"label":"32","value":31.5)",
           R"("keypoints":[{"name":"nose","x":1.25,"y":2.0,"confidence":0.5}])",
           R"("scene":{"label":"yard","model":{"name":"m"},"others":[{"label":"lot"}]})",
           R"("columns":3,"rows":2,"labels":{"0":"sky","2":"road"},"runs":[0,2,2,3,0,1]})",
           R"("events":[{"type":"sound","label":"speech","confidence":0.5,"start":10,"end":20}])",
       }) {
    EXPECT_TRUE(contains_text(line, part)) << part;
  }
}

TEST(Publish, KeepsLabelsAsText) {
  FrameResults results;
  results.add({.box = {0, 0, 1, 1}, .label = "12\" \\ 犬\r\n\xFF"});
  EXPECT_TRUE(contains_text(line_for(results), R"("roi_type":"12\" \\ 犬\r\n)"
                                               "\uFFFD\""));
}

TEST(PublishStreams, ShareAFileWithoutLosingOrMixingLines) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.write("out.jsonl", "from an earlier run\n");
  const auto run = [](const std::filesystem::path& path) {
    Harness harness(publish_to(path, "add-empty-results=true"), video_caps(8, 8));
    for (int frame = 0; frame < 200; ++frame) harness.process(harness.frame());
  };
  {
    const std::jthread first(run, file);
    const std::jthread second(run, folder / "./out.jsonl");
  }
  run(file);
  const std::vector<std::string> lines = split(read_file(file), '\n');
  ASSERT_EQ(lines.size(), 601);
  for (std::size_t i = 0; i < 600; ++i) {
    ASSERT_TRUE(lines[i].starts_with("{\"stream\"") && lines[i].ends_with("[]}")) << lines[i];
  }
}

TEST(Publish, WritesOnlyEventsWhenAsked) {
  FrameResults results;
  results.add({.box = {0, 0, 1, 1}, .stays = {{"bay", 1.5}}});
  results.zones = {{"bay", Zone::Kind::area, {}, {{"car", {3, 1}}, {"van", {1, 1}}}},
                   {"door", Zone::Kind::line}};
  EXPECT_EQ(line_for(results, "events-only=true"), "");
  results.events = {{"cross", "door", {}, 5, 5, 1, 7, "car", "out"}};
  const std::string line = line_for(results, "events-only=true");
  for (const char* part : {
           R"("dwell":{"bay":1.5})",
           R"("label":"door","start":5,"end":5,"region_id":1,"id":7,"roi_type":"car","direction":"out"})",
           R"("zones":[{"name":"bay","type":"area","in":4,"out":2,"occupancy":2,"classes":)"
           R"({"car":{"in":3,"out":1,"occupancy":2},"van":{"in":1,"out":1,"occupancy":0}}},)"
           R"({"name":"door","type":"line","in":0,"out":0,"classes":{}}])",
       }) {
    EXPECT_TRUE(contains_text(line, part)) << part;
  }
}

TEST(Publish, RotatesWholeLinesAndKeepsTheNewest) {
  const TemporaryFolder folder;
  // Lines of about 100 bytes in files of 1,048.
  Harness harness(publish_to(folder / "out.jsonl", "add-empty-results=true rotate-size=0.001 rotate-keep=2"),
                  video_caps(8, 8));
  for (int frame = 0; frame < 100; ++frame) harness.process(harness.frame());
  EXPECT_FALSE(std::filesystem::exists(folder / "out.jsonl.3"));
  std::string kept;
  for (const char* name : {"out.jsonl.2", "out.jsonl.1", "out.jsonl"}) {
    const std::string text = read_file(folder / name);
    EXPECT_TRUE(text.size() <= 1048 && text.ends_with("}\n")) << text;
    kept += text;
  }
  const std::vector<std::string> lines = split(std::string(trimmed(kept)), '\n');
  ASSERT_GT(lines.size(), 18);
  std::size_t frame = 100 - lines.size();
  for (const std::string& line : lines)
    EXPECT_TRUE(contains_text(line, "\"frame\":" + std::to_string(frame++) + ","));
}

TEST(Publish, AppendsAfterALineThatWasCutShort) {
  for (const std::string keeping : {"append=true", "rotate-size=1"}) {
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.write("out.jsonl", "{}\n{\"cut");
    Harness harness(publish_to(file, "add-empty-results=true " + keeping), video_caps(200, 100));
    harness.process(make_frame(video_caps(200, 100), 2));
    EXPECT_EQ(read_file(file), "{}\n{\"cut\n" + start + "\"objects\":[]}\n");
  }
}

TEST(Publish, RemovesItsOwnTornLineButNotAWholeOne) {
  const std::string whole = R"({"stream":"gate","frame":7})";
  for (const std::string& before : {whole + "\n{\"str", whole + "\n" + whole.substr(0, 20), whole}) {
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.write("out.jsonl", before);
    Harness harness(publish_to(file, "add-empty-results=true append=true"), video_caps(200, 100));
    harness.process(make_frame(video_caps(200, 100), 2));
    EXPECT_EQ(read_file(file), whole + "\n" + start + "\"objects\":[]}\n");
  }
}

TEST(Publish, SaysWhenAndInWhichRunAndFile) {
  // `date -u -d @1709251199` gives the last second of a leap day.
  FrameResults results{.stream = "gate", .frame = 3};
  results.capture_time = 1'709'251'199'007'999'999;
  results.run = "r1";
  results.file = "a/b.jpg";
  results.description.attributes = {{.name = "time", .label = "night", .model = "m"}};
  EXPECT_EQ(to_json(results, {}),
            R"({"stream":"gate","file":"a/b.jpg","run":"r1","frame":3,"time":"2024-02-29T23:59:59.007Z",)"
            R"("attribute_time":{"label":"night","model":{"name":"m"}}})");
}

TEST(Publish, ReplacesAFileOnlyOnceItHasResults) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.write("out.jsonl", "earlier\n");
  Harness(publish_to(file), video_caps(8, 8)).finish();
  EXPECT_EQ(read_file(file), "earlier\n");

  Harness harness(publish_to(file), video_caps(8, 8));
  harness.process(harness.frame());
  EXPECT_EQ(read_file(file), "earlier\n");
  harness.finish();
  EXPECT_EQ(read_file(file), "");
}

TEST(Publish, AppendsForALiveSourceUnlessToldOtherwise) {
  for (const std::string append : {"", "append=false"}) {
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.write("out.jsonl", "earlier\n");
    EXPECT_EQ(Pipeline("videotestsrc is-live=true num-buffers=1 ! " +
                       publish_to(file, "add-empty-results=true " + append) + " ! fakesink")
                  .run(),
              "");
    EXPECT_TRUE(read_file(file).starts_with(append.empty() ? "earlier\n{" : "{"));
    EXPECT_TRUE(contains_text(read_file(file), R"("run":")"));
  }
}

TEST(Publish, MakesADeletedFolderAgainAndFollowsAnOutsideRotation) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder / "out/a.jsonl";
  Harness harness(publish_to(file, "add-empty-results=true"), video_caps(8, 8));
  harness.process(harness.frame());
  std::filesystem::remove_all(folder / "out");
  harness.process(harness.frame());
  std::filesystem::rename(file, folder / "old.jsonl");
  harness.process(harness.frame());
  EXPECT_TRUE(read_file(folder / "old.jsonl").starts_with(R"({"stream":"gate","frame":1,)"));
  EXPECT_TRUE(read_file(file).starts_with(R"({"stream":"gate","frame":2,)"));
}

TEST(Publish, StopsWhileAPipeHasNoReaderOrAStalledOne) {
  for (const bool has_reader : {false, true}) {
    const TemporaryFolder folder;
    const std::filesystem::path fifo = folder / "fifo";
    ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
    const int pipe = has_reader ? open(fifo.c_str(), O_RDWR | O_NONBLOCK) : -1;
    const std::string filler(4096, '\n');
    while (has_reader && write(pipe, filler.data(), filler.size()) > 0) {
    }
    std::atomic<int> frames = 0;
    const Pipeline pipeline("videotestsrc ! " + publish_to(fifo, "name=publish add-empty-results=true") +
                            " ! fakesink async=false");
    pipeline.watch("publish", [&](GstBuffer*) { ++frames; });
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    while (frames == 0) std::this_thread::yield();
    EXPECT_EQ(gst_element_set_state(pipeline.get(), GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
    if (has_reader) close(pipe);
  }
}

TEST(Publish, RejectsInvalidSettings) {
  EXPECT_TRUE(contains_text(errors_of("ocelluspublish rotate-size=1"), "rotate-size needs a file"));
  EXPECT_TRUE(contains_text(errors_of("ocelluspublish address=localhost"), "for brokers and webhooks only"));
  EXPECT_TRUE(contains_text(errors_of("ocelluspublish method=mqtt append=true"), "are for files only"));
  EXPECT_TRUE(
      contains_text(errors_of("ocelluspublish events-only=true add-empty-results=true"), "contradict"));
}

TEST(Publish, ReportsAFullDisk) {
  EXPECT_TRUE(contains_text(errors_of(publish_to("/dev/full", "add-empty-results=true")),
                            "/dev/full: cannot be written: No space left on device"));
}

TEST(Publish, ReportsAFileThatCannotBeOpened) {
  const TemporaryFolder folder;
  EXPECT_TRUE(contains_text(errors_of(publish_to(folder.path())),
                            folder.path().string() + ": cannot be opened for writing: Is a directory"));
}

TEST(Publish, LeavesWholeLinesWhenTheDiskFills) {
  const TemporaryFolder folder;
  Harness harness(publish_to(folder / "out.jsonl", "add-empty-results=true"), video_caps(8, 8));
  harness.process(harness.frame());
  const std::string first_line = read_file(folder / "out.jsonl");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{first_line.size() + 10, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const GstFlowReturn flow = harness.push(harness.frame());
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(flow, GST_FLOW_ERROR);
  EXPECT_TRUE(contains_text(harness.errors(), "out.jsonl: cannot be written: File too large"));
  EXPECT_EQ(read_file(folder / "out.jsonl"), first_line);
}

}  // namespace
}  // namespace ocellus::test
