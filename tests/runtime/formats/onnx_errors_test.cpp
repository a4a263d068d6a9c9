#include <random>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"
#include "tests/runtime/formats/onnx_text.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

namespace fs = std::filesystem;

TEST(OnnxErrors, EveryMissingOpIsListedAtOnce) {
  const auto read = [] {
    read_text(R"(
        net (float x, bool c) => (float y) {
          a = test.Blur (x)
          b = test.Blur (a)
          d = test.Wrapper (b)
          y = If (c) <then_branch = t () => (float e) { e = Bernoulli (d) }, else_branch = f () => (float g) { g = Neg (d) }>
        }
        <domain: "test", opset_import: ["test" : 1]> Wrapper (a) => (b) { b = test.Sharpen (a) })");
  };
  EXPECT_THROW(read(), Unsupported);
  EXPECT_TRUE(fails_with(read, {"Bernoulli (1 node), test.Blur (2 nodes), test.Sharpen (1 node)"}));
}

TEST(OnnxErrors, ErrorsSayWhatIsWrongWithTheGraph) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a = Add (x, b) b = Neg (a) y = Neg (b)", "a cycle through Neg that produces 'b'"},
      {"y = Neg (y)", "a cycle through Neg that produces 'y'"},
      {"y = Neg (ghost)", "tensor 'ghost' is read, but nothing produces it"},
      {"y = Neg (x) y = Abs (x)", "tensor 'y' is produced by two nodes"},
      {"y = Add (x)", "expected at least 2 inputs, found 1"},
      {"y = Cast <to = 7> (x)", "output 'y' is declared as f32, but is i64"},
      {"y = Concat (x, x)", "attribute 'axis' is missing"},
      {"y = Softmax <axis = 2> (x)", "axis 2 is out of range for rank 2"},
      {"y = Softmax <axis = [1]> (x)", "attribute 'axis' is a list of integers"},
      {"y = Relu <sharpness = 2> (x)", "attribute 'sharpness' is not supported"},
      {"y = MatMul (x, x)", "matrices of {2,3} and {2,3} cannot be multiplied"},
      {R"(y = Einsum <equation = "ijk"> (x))", "equation 'ijk': 'ijk' does not fit f32{2,3}"},
      {"y = If (x)", "subgraph 'then_branch' is missing"},
      {"y = SequenceConstruct (x)", "'y' is a sequence"},
      {"s = Constant <value_ints = [4294967296, 4294967296]> () y = ConstantOfShape (s)", "overflows"},
      {"s = Constant <value_ints = [65536, 65536]> () y = Tile (x, s)", "over the limit of 4 GiB"},
      {"y = Constant <value = float[3] {1, 2}> ()", "expected 3 values for f32{3}, found 2"},
  };
  for (const auto& [nodes, expected_error] : cases) {
    const onnx::ModelProto proto = parse_onnx("net (float[2, 3] x) => (float[] y) {" + nodes + "}");
    EXPECT_TRUE(fails_with([&] { read_proto(proto); }, {expected_error})) << nodes;
  }
}

/// A model whose function F0 calls F1, and so on, each `calls` times.
std::string nested_functions(int depth, int calls) {
  std::string text = "net (float x) => (float y) { y = test.F0 (x) }";
  for (int level = 0; level <= depth; ++level) {
    text += message(R"( <domain: "test"> F{} (t0) => (t{}) {{)", level, level < depth ? calls : 0);
    for (int i = 0; i < calls && level < depth; ++i)
      text += message(" t{} = test.F{} (t{})", i + 1, level + 1, i);
    text += "}";
  }
  return text;
}

TEST(OnnxErrors, FunctionExpansionIsLimited) {
  EXPECT_NO_THROW(read_text(nested_functions(20, 1)));
  EXPECT_TRUE(fails_with([] { read_text(nested_functions(10, 100)); }, {"more nodes than the limit"}));
  const onnx::ModelProto recursive = parse_onnx(
      R"(net (float x) => (float y) { y = test.F (x) } <domain: "test"> F (a) => (b) { b = test.F (a) })");
  EXPECT_TRUE(fails_with([&] { read_proto(recursive); }, {"nested over the limit of 32"}));
}

onnx::ModelProto with_weights() {
  onnx::ModelProto proto = parse_onnx("net () => (float[2] w) {}");
  onnx::TensorProto* weights = proto.mutable_graph()->add_initializer();
  weights->set_name("w");
  weights->set_data_type(onnx::TensorProto::FLOAT);
  weights->add_dims(2);
  return proto;
}

TEST(OnnxErrors, ErrorsNameTheBrokenFile) {
  const TemporaryFolder folder;
  onnx::ModelProto proto = with_weights();
  proto.mutable_graph()->mutable_initializer(0)->set_raw_data("1234567");
  const std::string bytes = proto.SerializeAsString();
  const std::vector<std::pair<fs::path, std::string>> cases{
      {folder / "absent.onnx", "No such file"},
      {folder.path(), "Is a directory"},
      {folder.write("empty.onnx", ""), "not an ONNX model"},
      {folder.write("page.onnx", "<html>Not found</html>"), "not an ONNX model"},
      {folder.write("half.onnx", bytes.substr(0, bytes.size() / 2)), "truncated"},
      {folder.write("short.onnx", bytes), "initializer 'w': expected 8 bytes for f32{2}, found 7"},
  };
  for (const auto& [path, expected_error] : cases) {
    EXPECT_TRUE(fails_with([&] { read_onnx(path); }, {path.string(), expected_error}));
  }
}

class OnnxExternalData : public testing::Test {
 protected:
  OnnxExternalData() {
    const std::array values{1.0F, 2.0F, 3.0F};
    const std::string bytes(reinterpret_cast<const char*>(values.data()), sizeof values);
    fs::create_directories(folder_ / "model/data");
    folder_.write("model/data/w.bin", bytes);
    folder_.write("outside.bin", bytes);
    fs::create_symlink(folder_ / "outside.bin", folder_ / "model/link.bin");
  }

  static onnx::ModelProto referring_to(const std::map<std::string, std::string>& entries) {
    onnx::ModelProto proto = with_weights();
    onnx::TensorProto* weights = proto.mutable_graph()->mutable_initializer(0);
    weights->set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : entries) {
      weights->add_external_data()->set_key(key);
      weights->mutable_external_data()->rbegin()->set_value(value);
    }
    return proto;
  }

  Model read(const std::map<std::string, std::string>& entries) const {
    return read_onnx(folder_.write("model/net.onnx", referring_to(entries).SerializeAsString()));
  }

  fs::path outside() const { return folder_ / "outside.bin"; }

 private:
  TemporaryFolder folder_;
};

TEST_F(OnnxExternalData, IsReadFromItsOffset) {
  const Model model = read({{"location", "data/w.bin"}, {"offset", "4"}, {"length", "8"}});
  EXPECT_EQ(evaluate(model, {})[0], floats({2}, {2, 3}));
}

TEST_F(OnnxExternalData, MustLieInsideTheModelsFolder) {
  for (const std::string& location : std::vector<std::string>{"../outside.bin", "data/../../outside.bin",
                                                              "link.bin", "gone/../link.bin", outside()}) {
    EXPECT_TRUE(fails_with([&] { read({{"location", location}}); }, {location, "inside the model's folder"}));
  }
  EXPECT_TRUE(fails_with([] { read_proto(referring_to({{"location", "data/w.bin"}})); }, {"no folder"}));
}

TEST_F(OnnxExternalData, MustExistAndBeComplete) {
  const auto with = [&](const std::string& key, const std::string& value) {
    return [=, this] { read({{"location", "data/w.bin"}, {key, value}}); };
  };
  EXPECT_TRUE(fails_with([&] { read({{"location", "gone.bin"}}); }, {"'w'", "'gone.bin'", "No such file"}));
  EXPECT_TRUE(fails_with(with("offset", "8"), {"expected 8 bytes at offset 8", "has only 12"}));
  EXPECT_TRUE(fails_with(with("offset", "18446744073709551615"), {"has only 12"}));
  EXPECT_TRUE(fails_with(with("offset", "-4"), {"found '-4'"}));
  EXPECT_TRUE(fails_with(with("length", "12"), {"expected 8 bytes for f32{2}, found 12"}));
}

/// Replaces some of the numbers that shape inference depends on with edge values.
void mutate(onnx::GraphProto& graph, std::mt19937& random) {
  constexpr auto edge_values =
      std::to_array<std::int64_t>({0, 1, 2, 3, 7, -1, -2, -9, INT64_MAX, INT64_MIN, 1LL << 40U});
  const auto maybe = [&](std::int64_t value) {
    return random() % 6 == 0 ? edge_values.at(random() % edge_values.size()) : value;
  };
  for (onnx::ValueInfoProto& input : *graph.mutable_input()) {
    auto& sizes = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
    for (auto& size : sizes) size.set_dim_value(maybe(size.dim_value()));
    if (!sizes.empty() && random() % 12 == 0) sizes.RemoveLast();
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (node.input_size() > 0 && random() % 20 == 0) node.mutable_input()->RemoveLast();
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      attribute.set_i(maybe(attribute.i()));
      for (std::int64_t& value : *attribute.mutable_ints()) value = maybe(value);
    }
  }
}

/// Small inputs that fit the model. Their values include both valid and invalid indices.
std::vector<Tensor> arbitrary_inputs(const Model& model, std::mt19937& random) {
  std::vector<Tensor> inputs;
  for (const Port& input : model.inputs()) {
    Shape shape;
    for (const Dimension size : input.info().shape.dimensions())
      shape.push_back(size.is_static() ? size.size() : 2);
    check(element_count(shape) < 100'000, "too large to try");
    inputs.push_back(
        random_tensor(shape, static_cast<unsigned>(random()), random() % 2 == 0 ? -3.0F : 0.0F, 5)
            .as(input.type()));
  }
  return inputs;
}

/// A mutated Loop may legitimately run for ever, so it runs in a request, which can be cancelled.
std::vector<Tensor> evaluate_or_cancel(const Model& model, const std::vector<Tensor>& inputs) {
  if (model.count("Loop") == 0) return evaluate(model, inputs);
  InferRequest request = Core().compile_model(model, "REFERENCE").create_infer_request();
  for (std::size_t i = 0; i < inputs.size(); ++i) request.set_input_tensor(i, inputs[i]);
  request.start_async();
  if (!request.wait_for(std::chrono::milliseconds(200))) request.cancel();
  request.wait();
  std::vector<Tensor> outputs;
  for (const Port& output : request.outputs()) outputs.push_back(request.tensor(output));
  return outputs;
}

void run_mutated_cases(unsigned rounds) {
  int ran = 0;
  for (const fs::path& folder : fs::directory_iterator("/usr/share/libonnx-testdata/data/node")) {
    onnx::ModelProto original;
    ASSERT_TRUE(original.ParseFromString(read_file(folder / "model.onnx")));
    for (unsigned round = 0; round < rounds; ++round) {
      SCOPED_TRACE(message("{}, round {}", folder.string(), round));
      std::mt19937 random(std::hash<std::string>()(folder.filename()) + round);
      onnx::ModelProto proto = original;
      mutate(*proto.mutable_graph(), random);
      try {
        const Model model = read_proto(proto);
        const std::vector<Tensor> outputs = evaluate_or_cancel(model, arbitrary_inputs(model, random));
        for (std::size_t i = 0; i < outputs.size(); ++i)
          EXPECT_NO_THROW(expect_fit(model.output(i), outputs[i]));
        ++ran;
      } catch (const Error& error) {
        EXPECT_STRNE(error.what(), "");
      }
    }
  }
  EXPECT_GT(ran, 100 * rounds);
}

TEST(OnnxErrors, MutatedModelsRunAsInferredOrFailCleanly) { run_mutated_cases(6); }

TEST(LongOnnxErrors, MutatedModelsRunAsInferredOrFailCleanly) { run_mutated_cases(300); }

}  // namespace
}  // namespace ocellus::test
