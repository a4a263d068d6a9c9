#include "models/resolve.hpp"

#include <cstdlib>

#include "models/support/text.hpp"
#include "models/zoo/zoo.hpp"
#include "ocellus/runtime/ir.hpp"
#include "runtime/ops/builder.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

Port named(const Port& port, const std::string& name) {
  port.add_name(name);
  return port;
}

/// Creates a model that takes an image and outputs zeros with these names and shapes.
Model stub(const PartialShape& input, const std::vector<std::pair<std::string, Shape>>& outputs,
           RuntimeInfo runtime_info = {}) {
  const NodePtr image = parameter(ElementType::f32, input, "picture");
  Shape axes;
  while (axes.size() < input.rank()) axes.push_back(std::ssize(axes));
  const Port total = reduce(op::ReduceKind::sum, image, axes, false);
  Ports ports;
  for (const auto& [name, shape] : outputs) ports.push_back(named(total * Tensor("f32", shape), name));
  Model model(ports, {image});
  model.runtime_info() = std::move(runtime_info);
  return model;
}

Model classifier(const PartialShape& input = {1, 3, 8, 8}) { return stub(input, {{"scores", {1, 2}}}); }

/// Maps each setting that was used, as key=value, to its origin.
std::map<std::string, std::string> origins_of(const ResolvedModel& model) {
  std::map<std::string, std::string> origins;
  for (const SettingOrigin& setting : model.settings)
    origins[setting.key + "=" + setting.value] = setting.origin;
  return origins;
}

testing::AssertionResult has_settings(const ResolvedModel& model, const std::string& settings,
                                      const std::string& origin = "") {
  if (!model.decoder) return testing::AssertionFailure() << model.decoder.problem;
  const auto origins = origins_of(model);
  for (const std::string& setting : split(settings, ';')) {
    if (!origins.contains(setting) || origins.at(setting).find(origin) == std::string::npos) {
      return testing::AssertionFailure()
             << setting << " is not among " << testing::PrintToString(origins) << model.image.problem;
    }
  }
  return testing::AssertionSuccess();
}

class Resolve : public testing::Test {
 protected:
  std::string save(const Model& model) const {
    write_ir(model, folder_ / "net.xml");
    return folder_ / "net.xml";
  }
  std::string write(const std::string& name, const std::string& text) const {
    return folder_.write(name, text);
  }
  std::string card(const Model& model, const std::string& text) const {
    save(model);
    return write("card.yaml", "model: net.xml\n" + text);
  }
  ImageInput image(const PartialShape& shape, const std::string& input) const {
    return resolve_model({card(classifier(shape), "input: {color: RGB, scale: 1, " + input + "}")})
        .image.get();
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Resolve, TakesEachSettingFromTheHighestPrioritySource) {
  Model model = classifier();
  model.runtime_info() = {{"model_info/model_type", "Classification"},
                          {"model_info/labels", "x y"},
                          {"model_info/resize_type", "crop"},
                          {"model_info/pad_value", "7"},
                          {"model_info/scale_values", "2 3 4"}};
  const ResolvedModel resolved = resolve_model({
      .model = card(model, "input: {color: BGR, align: top-left}\ndecoder: {labels: [c, d], top-k: 2}"),
      .model_proc =
          write("proc.json",
                R"({"input_preproc": [{"params": {"resize": "aspect-ratio", "color_space": "BGR"}}]})"),
      .labels_file = write("labels.txt", "cat\r\ndog\r\n"),
      .overrides = {{"input.color", "rgb"}, {"input.mean", "1, 2, 3"}},
  });
  EXPECT_EQ(resolved.image.get().format,
            (ImageTensorFormat{8, 8, ColorOrder::rgb, false, {7, 7, 7}, {1, 2, 3}, {2, 3, 4}}));
  EXPECT_EQ(resolved.decoder.get().labels(), (Labels{"cat", "dog"}));
  EXPECT_TRUE(has_settings(resolved, "input.color=rgb", "property"));
  EXPECT_TRUE(has_settings(resolved, "input.align=top-left", "card.yaml:2:28"));
  EXPECT_TRUE(has_settings(resolved, "input.resize=letterbox", "proc.json:1:"));
  EXPECT_TRUE(has_settings(resolved, "input.pad=7;decoder.type=classification", "model_info/"));
  EXPECT_TRUE(has_settings(resolved, "input.width=8", "the model's input"));
  EXPECT_TRUE(has_settings(resolved, "decoder.activation=auto", "default"));
}

TEST_F(Resolve, NamesMissingSettings) {
  const ResolvedModel bare = resolve_model({save(classifier())});
  EXPECT_TRUE(fails_with([&] { bare.image.get(); }, {"net.xml", "input.color, input.resize, input.scale"}));
  EXPECT_TRUE(fails_with([&] { bare.audio.get(); }, {"input.rate"}));
  EXPECT_TRUE(fails_with([&] { bare.decoder.get(); }, {"net.xml", "decoder.type"}));
  EXPECT_TRUE(fails_with([&] { image({1, 3, 8, 3}, "resize: crop"); }, {"input.layout"}));
  EXPECT_TRUE(fails_with([&] { image({1, -1, 3, 8, 8}, "resize: crop"); }, {"input.frames"}));
}

TEST_F(Resolve, ReportsMistakesInCards) {
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"inptu: {}", "card.yaml:2:1: unknown key 'inptu'; did you mean 'input'?"},
           {"version: 2", "expected version 1, found '2'"},
           {"input: {colour: RGB}", "card.yaml:2:9: unknown key 'colour'; did you mean 'color'?"},
           {"input: {color: GRAY, resize: crop, mean: 0}", "GRAY has 1 channels, but the model takes 3"},
           {"input: {color: RGB, resize: crop, mean: [1, 2]}", "expected 1 or 3 numbers, found 2"},
           {"input: {color: RGB, resize: crop, scale: 0}", "cannot be 0"},
           {"input: {color: RGB, resize: crop, scale: 1/255}", "expected a number, found '1/255'"},
           {"input: {color: RGB, resize: crop, mean: 0, layout: NCH}", "expected a layout of N, C, H and W"},
           {"constants: {pictur: 1}", "did you mean 'picture'?"},
           {"state: [{input: picture, output: scores}]", "f32{1,2} cannot feed the input f32{1,3,8,8}"},
           {"decoder: {labels: names.txt}", "names.txt: cannot be read"},
           {"decoder: yolo", "expected keys with values, found 'yolo'"},
           {"download: {url: x, sha256: abc}", "64 hexadecimal digits"},
       }) {
    EXPECT_TRUE(fails_with([&] { resolve_model({card(classifier(), text)}).image.get(); }, {problem}));
  }
  EXPECT_TRUE(fails_with([] { resolve_model({"yolox-nan"}); }, {"did you mean 'yolox-nano'?"}));
  EXPECT_TRUE(fails_with([] { resolve_model({"best.pt"}); }, {"best.pt", ".onnx"}));
  EXPECT_TRUE(fails_with([&] { resolve_model({write("lost.yaml", "model: gone.onnx")}); },
                         {"lost.yaml:1:8", "gone.onnx"}));
}

TEST_F(Resolve, SizesDynamicDimensionsByTheRegion) {
  const ImageInput dynamic = image({-1, 3, -1, -1}, "resize: letterbox");
  EXPECT_EQ(dynamic.plan({0, 0, 100, 50}).shape, (Shape{1, 3, 64, 128}));
  EXPECT_EQ(dynamic.plan({0, 0, 100, 50}).placement.target, (PixelRect{14, 7, 100, 50}));
  EXPECT_EQ(dynamic.plan({0, 0, 1920, 1080}).shape, (Shape{1, 3, 736, 1280}));
  EXPECT_EQ(image({-1, 32, -1, 3}, "resize: stretch, multiple: 4").plan({5, 5, 101, 16}).shape,
            (Shape{1, 32, 204, 3}));
  EXPECT_EQ(image({-1, 3, -1, -1}, "resize: crop, width: 40, height: 24").plan({0, 0, 9, 9}).shape,
            (Shape{1, 3, 24, 40}));
}

TEST_F(Resolve, ConvertsClipInputsToTheStandardLayoutAndType) {
  const NodePtr clip = parameter(ElementType::u8, {1, 3, 2, 1, 1}, "clip");
  const ResolvedModel resolved = resolve_model(
      {card(Model({reshape(clip, {6})}, {clip}), "input: {color: RGB, resize: crop, layout: NCDHW}")});
  const Shape shape = resolved.image.get().plan({0, 0, 9, 9}).shape;
  EXPECT_EQ(shape, (Shape{1, 2, 3, 1, 1}));
  const std::vector<Tensor> frames{floats(shape, {1, 2, 3, 4, 5, 5.9F})};
  EXPECT_EQ(evaluate(resolved.model, frames)[0].to_vector<int>(), (std::vector{1, 4, 2, 5, 3, 6}));
}

TEST_F(Resolve, FreezesConstantInputsAndKeepsState) {
  const NodePtr gain = parameter(ElementType::i64, {}, "gain");
  const NodePtr memory = parameter(ElementType::f32, {-1, 4}, "memory");
  const NodePtr waveform = parameter(ElementType::f32, {-1, 4}, "sound");
  const Port louder = named(waveform * convert(gain, ElementType::f32), "louder");
  const Model model({named(louder + memory, "next"), louder}, {gain, memory, waveform});
  const std::string rest =
      "input: {name: sound, rate: 8000, context: 1}\nstate: [{input: memory, output: next}]\ndecoder: {type: "
      "regression}\n";
  EXPECT_TRUE(fails_with([&] { resolve_model({card(model, rest)}).audio.get(); },
                         {"nothing feeds the input 'gain'"}));

  const std::string path = card(model, rest + "constants: {gain: 3}");
  const ResolvedModel resolved = resolve_model({path});
  EXPECT_TRUE(resolved.takes_audio);
  EXPECT_EQ(resolved.audio.get().window, 3);
  EXPECT_EQ(resolved.state.at(0).output, "next");
  const std::vector<Tensor> inputs{floats({1, 4}, {1, 2, 3, 4}), floats({1, 4}, {9, 9, 9, 9})};
  const std::vector<Tensor> outputs = evaluate(resolved.model, inputs);
  EXPECT_EQ(resolved.decoder.get().decode({outputs}, {}).description.attributes.at(3).value, 12);

  EXPECT_EQ(resolve_model({.model = path, .overrides = {{"decoder.scale", "2"}}}).identity,
            resolved.identity);
  EXPECT_NE(resolve_model({.model = path, .overrides = {{"constants.gain", "2"}}}).identity,
            resolved.identity);
}

TEST_F(Resolve, ReadsUltralyticsMetadata) {
  const RuntimeInfo pose{{"onnx/stride", "32"},
                         {"onnx/task", "pose"},
                         {"onnx/imgsz", "[64, 96]"},
                         {"onnx/kpt_shape", "(2, 2)"},
                         {"onnx/names", R"({0: "o'clock", 1: 'a \'b\' "c": \\', 2: 'null'})"}};
  const ResolvedModel resolved =
      resolve_model({save(stub({-1, 3, -1, -1}, {{"output0", {1, 11, 126}}}, pose))});
  EXPECT_TRUE(has_settings(resolved,
                           "input.color=RGB;input.scale=255;input.pad=114;input.width=96;decoder.type=yolo-"
                           "pose;decoder.keypoints=2",
                           "metadata"));
  EXPECT_EQ(resolved.decoder.get().labels(), (Labels{"o'clock", "a 'b' \"c\": \\", "null"}));

  const RuntimeInfo classic{{"onnx/stride", "32"}, {"onnx/names", "['cat']"}};
  EXPECT_TRUE(has_settings(resolve_model({save(stub({1, 3, 64, 64}, {{"output", {1, 252, 6}}}, classic))}),
                           "decoder.type=yolov5"));

  write("metadata.yaml", "stride: 32\ntask: obb\nimgsz:\n- 64\n- 64\nnames:\n  0: ship\n");
  EXPECT_TRUE(has_settings(resolve_model({save(stub({1, 1, 64, 64}, {{"", {1, 6, 84}}}))}),
                           "input.color=GRAY;decoder.type=yolo-oriented;decoder.labels=[ship]"));
}

TEST_F(Resolve, DoesNotNormaliseTwice) {
  const RuntimeInfo runtime_info{
      {"onnx/stride", "32"}, {"onnx/names", "['cat']"}, {builtin_preprocessing_key, "true"}};
  const ResolvedModel converted =
      resolve_model({save(stub({1, 3, 64, 64}, {{"output", {1, 252, 6}}}, runtime_info))});
  EXPECT_TRUE(fails_with([&] { converted.image.get(); }, {"nothing gives input.color, input.scale;"}));
}

TEST_F(Resolve, ReadsModelInfo) {
  const RuntimeInfo info{
      {"model_info/model_type", "yolo_v8"},        {"model_info/labels", "traffic_light car"},
      {"model_info/resize_type", "fit_to_window"}, {"model_info/reverse_input_channels", "YES"},
      {"model_info/scale_values", "255.0"},        {"model_info/confidence_threshold", "0.4"},
      {"onnx/model_info iou_threshold", "0.6"}};
  EXPECT_TRUE(
      has_settings(resolve_model({save(stub({1, 3, 64, 64}, {{"out", {1, 6, 84}}}, info))}),
                   "input.color=RGB;input.align=top-left;input.scale=[255.0];decoder.type=yolo;"
                   "decoder.labels=[traffic_light, car];decoder.threshold=0.4;decoder.iou-threshold=0.6",
                   "model_info/"));
}

TEST_F(Resolve, ReadsModelProcFiles) {
  const std::string model = save(stub({1, 3, 8, 8}, {{"age", {1, 1, 1, 1}}, {"prob", {1, 2, 1, 1}}}));
  const ResolvedModel resolved = resolve_model({model, write("proc.json", R"({
    "json_schema_version": "2.2.0",
    "input_preproc": [{"format": "image", "params": {"range": [-1, 1], "mean": [0, 0.5, 1], "std": [1, 2, 0.5]}}],
    "output_postproc": [
      {"layer_name": "age", "converter": "tensor_to_text", "text_scale": 100},
      {"layer_name": "prob", "attribute_name": "gender", "converter": "label", "method": "softmax", "labels": ["f", "m"]}]})")});
  EXPECT_EQ(resolved.image.get().format,
            (ImageTensorFormat{8, 8, ColorOrder::bgr, false, {}, {127.5, 191.25, 255}, {127.5, 255, 63.75}}));
  EXPECT_TRUE(has_settings(
      resolved,
      "decoder[0].type=regression;decoder[0].scale=100;decoder[1].name=gender;decoder[1].activation=softmax",
      "proc.json"));
  EXPECT_TRUE(fails_with(
      [&] { resolve_model({model, write("bad.json", R"({"output_postproc": [{"converter": "lable"}]})")}); },
      {"bad.json:1:36", "did you mean 'label'?"}));
}

TEST_F(Resolve, RecognisesOpenModelZooDetectors) {
  EXPECT_TRUE(has_settings(resolve_model({save(stub({1, 3, 8, 8}, {{"out", {1, 1, 200, 7}}}))}),
                           "input.color=BGR;input.resize=stretch;decoder.type=ssd", "Open Model Zoo"));
  EXPECT_TRUE(
      has_settings(resolve_model({save(stub({1, 3, 8, 8}, {{"boxes", {100, 5}}, {"labels", {100}}}))}),
                   "decoder.type=boxes-labels"));
}

TEST_F(Resolve, FindsADownloadByItsHash) {
  // The SHA-256 of "abc", from FIPS 180.
  const std::string hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  const std::string path =
      write("card.yaml", "model: abc.onnx\ndownload: {url: 'http://127.0.0.1/abc', sha256: " + hash + "}");
  const Download download = download_for(path).value();
  EXPECT_EQ(locate(download), std::nullopt);
  EXPECT_TRUE(fails_with([&] { resolve_model({path}); }, {"abc.onnx", "ocellus models pull " + path}));
  write("abc.onnx", "ab");
  EXPECT_TRUE(fails_with([&] { locate(download); }, {"abc.onnx: expected the SHA-256 " + hash}));
  const std::filesystem::path file = write("abc.onnx", "abc");
  EXPECT_EQ(locate(download), file);
  EXPECT_EQ(download_for("motion"), std::nullopt);
}

TEST(Zoo, EveryCardResolves) {
  SKIP_WITHOUT_DATA();
  std::string folders = "/nowhere::" + data_file("models").string();
  for (const auto& model : std::filesystem::directory_iterator(data_file("ir")))
    folders += ":" + (model.path() / "FP16").string();
  setenv("OCELLUS_MODEL_PATH", folders.c_str(), 1);
  for (const ZooEntry& entry : zoo_entries()) {
    // The test data lacks the larger YOLOX files, whose settings are the same as nano's.
    if (entry.name == "yolox-s" || entry.name == "yolox-tiny") {
      const auto settings = [](std::string_view card) { return card.substr(card.find("\ninput:")); };
      EXPECT_EQ(settings(zoo_card(entry.name).value()), settings(zoo_card("yolox-nano").value()));
      continue;
    }
    const ResolvedModel model = resolve_model({entry.name});
    EXPECT_TRUE(model.image || model.audio) << model.image.problem << model.audio.problem;
    EXPECT_TRUE(model.decoder) << model.decoder.problem;
  }
  EXPECT_TRUE(
      has_settings(resolve_model({data_file("models/yolox_nano.onnx")}), "decoder.type=yolox", "zoo card"));
}

}  // namespace
}  // namespace ocellus::test
