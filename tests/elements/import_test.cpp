#include "tests/elements/harness.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

class Import : public testing::Test {
 protected:
  std::string element(std::string_view lines) const {
    return "ocellusimport file=" + folder.write("in.jsonl", lines).string();
  }
  static std::string frames(int count) {
    return "videotestsrc num-buffers=" + std::to_string(count) + " ! video/x-raw,width=200,height=100 ! ";
  }

  TemporaryFolder folder;
};

TEST_F(Import, ReadsBackWhatWasPublished) {
  const std::string line =
      R"({"stream":"a","frame":0,"timestamp":0,"resolution":{"width":200,"height":100},"analysed":false,"objects":[)"
      R"({"x":20,"y":10,"w":80,"h":40,"roi_type":"car","region_id":1,"id":7,"predicted":true,)"
      R"("detection":{"label":"car","label_id":2,"confidence":0.75,)"
      R"("bounding_box":{"x_min":0.1,"y_min":0.1,"x_max":0.5,"y_max":0.5}},)"
      R"("color":{"label":"red","label_id":1,"confidence":0.5,"model":{"name":"m"},"others":[{"label":"blue"}]},)"
      R"("look":{"embedding":[0.6,0.8],"model":{"name":"n"}},)"
      R"("keypoints":[{"name":"nose","x":30.5,"y":20.0,"confidence":0.25}]},)"
      R"({"x":45,"y":20,"w":10,"h":20,"roi_type":"plate","region_id":2,"parent_id":1,)"
      R"("detection":{"label":"plate","label_id":0,"confidence":1.0,)"
      R"("bounding_box":{"x_min":0.225,"y_min":0.2,"x_max":0.275,"y_max":0.4}},)"
      R"("rotated_box":{"x_center":50.0,"y_center":30.0,"w":20.0,"h":10.0,"angle":1.570796}}],)"
      R"("age":{"value":31.5,"model":{"name":"m"}},)"
      R"("mask":{"x":0.0,"y":0.0,"w":200.0,"h":100.0,"columns":2,"rows":2,"labels":{"0":"sky","2":"road"},)"
      R"("runs":[0,1,2,3]},"events":[{"type":"line","label":"door","start":5,"end":6,"region_id":2,)"
      R"("zone":"bay","count":3,"event_id":"019cadb6-7a18-7000-9a41-5f0e2b7d8c10"}]})"
      "\n";
  const std::filesystem::path out = folder / "out.jsonl";
  results_of(frames(2) + element(line) + " ! ocelluspublish stream=a file-path=" + out.string());
  EXPECT_EQ(read_file(out), line);
}

TEST_F(Import, PlacesSparseLinesByFrameNumberAndScalesThem) {
  const auto results = results_of(
      frames(3) +
      element(
          "\xEF\xBB\xBF"
          R"({"frame":2,"objects":[{"x":1,"y":2,"w":3,"h":4,"roi_type":"cat"}]} )"
          "\r\n\r\n"
          R"({"frame":0,"resolution":{"width":400,"height":400},"objects":[{"x":40,"y":40,"w":8,"h":8}]})"));
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].objects.at(0).box, (Box{20, 10, 24, 12}));
  EXPECT_TRUE(results[1].empty() && results[1].analysed);
  EXPECT_EQ(results[2].objects.at(0).box, (Box{1, 2, 4, 6}));
  EXPECT_EQ(results[2].objects.at(0).label, "cat");
}

TEST_F(Import, ChoosesAmongStreams) {
  const std::string replay = element(R"({"stream":"gate","frame":0,"objects":[{"x":1,"y":1,"w":1,"h":1}]})"
                                     "\n"
                                     R"({"stream":"yard","frame":0,"objects":[{"x":2,"y":1,"w":1,"h":1}]})");
  EXPECT_EQ(results_of(frames(1) + replay + " stream=yard").at(0).objects.at(0).box.x0, 2);
  EXPECT_NE(errors_of(replay + " stream=yerd").find("did you mean 'yard'?"), std::string::npos);
  EXPECT_NE(errors_of(replay).find("set the property 'stream'"), std::string::npos);
}

TEST_F(Import, ChoosesAmongACamerasRunsAndLeavesOutALineThatWasCutShort) {
  const std::string replay = element(R"({"frame":0,"run":"f00d","objects":[{"x":1,"y":1,"w":1,"h":1}]})"
                                     "\n"
                                     R"({"frame":1,"run":"f00d","obj)"
                                     "\n"
                                     R"({"frame":0,"run":"beef","objects":[{"x":2,"y":1,"w":1,"h":1}]})");
  for (const auto& [run, x] : {std::pair("", 2), {" run=f00d", 1}, {" run=1", 1}, {" run=2", 2}})
    EXPECT_EQ(results_of(frames(1) + replay + run).at(0).objects.at(0).box.x0, x) << run;
  EXPECT_NE(errors_of(replay + " run=3").find("a number from 1 to 2"), std::string::npos);
  Harness harness(replay, video_caps(200, 100));
  harness.process(harness.frame());
  EXPECT_NE(harness.warnings().find("in.jsonl:2: lines that were cut short"), std::string::npos);
  EXPECT_NE(harness.warnings().find("has 2 runs"), std::string::npos);
}

TEST_F(Import, SharesAFilesIndexUntilTheFileChanges) {
  const std::string replay = element("{\"frame\":0}\n{\"frame\":1}");
  const Harness first(replay, video_caps(200, 100));
  // Only an element that parses the file again can notice a change that keeps its size and its time.
  const auto time = last_write_time(folder / "in.jsonl");
  element("{\"frame\":0}\n{\"frame\":0}");
  last_write_time(folder / "in.jsonl", time);
  EXPECT_EQ(results_of(frames(1) + replay).size(), 1);
  last_write_time(folder / "in.jsonl", time + std::chrono::seconds(1));
  EXPECT_NE(errors_of(replay).find("is given twice"), std::string::npos);
}

TEST_F(Import, KeepsParentsApartFromObjectsThatAreAlreadyThere) {
  const std::string replay =
      element(R"({"frame":0,"objects":[{"x":1,"y":1,"w":1,"h":1,"region_id":5,"parent_id":9},)"
              R"({"x":1,"y":1,"w":9,"h":9,"region_id":9}]})");
  const std::vector<Object> objects = results_of(frames(1) + replay + " ! " + replay).at(0).objects;
  ASSERT_EQ(objects.size(), 4);
  EXPECT_EQ(objects[0].parent_id, objects[1].region_id);
  EXPECT_EQ(objects[2].parent_id, objects[3].region_id);
  EXPECT_NE(objects[0].parent_id, objects[2].parent_id);
}

TEST_F(Import, NamesTheLineOfAnError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"frame":1,"objects":[{"x":1,)", "expected a whole JSON object"},
      {"[1, 2]", "found array"},
      {R"({"objects":[]})", "the key 'frame' is missing"},
      {R"({"frame":"1"})", "expected a whole number for 'frame', found \"1\""},
      {R"({"frame":0})", "frame 0 of the stream '' is given twice"},
      {R"({"frame":1,"objects":{}})", "expected a list for 'objects'"},
      {R"({"frame":1,"objects":[{"x":1e99,"y":0,"w":1,"h":1}]})", "expected a number for 'x'"},
      {R"({"frame":1,"resolution":{"width":0,"height":1}})", "expected from 1 to 16384 for 'width', found 0"},
      {R"({"frame":1,"mask":{"x":0,"y":0,"w":1,"h":1,"columns":2,"rows":2,"runs":[1,5]}})", "does not fit"},
  };
  for (const auto& [line, words] : cases) {
    const std::string errors = errors_of(element("{\"frame\":0}\n" + line));
    EXPECT_NE(errors.find("in.jsonl:2: "), std::string::npos) << errors;
    EXPECT_NE(errors.find(words), std::string::npos) << errors;
  }
  EXPECT_NE(errors_of("ocellusimport file=gone.jsonl").find("gone.jsonl: No such file"), std::string::npos);
}

}  // namespace
}  // namespace ocellus::test
