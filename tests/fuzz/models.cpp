// The fuzz targets for models and arrays. A small model that loads is also compiled and run.
#include <algorithm>

#include "ocellus/runtime.hpp"
#include "runtime/formats/npy.hpp"
#include "tests/fuzz/targets.hpp"

namespace ocellus::fuzz {
namespace {

bool is_small(const PartialShape& shape) {
  double elements = 1;
  for (const Dimension size : shape.has_rank() ? shape.dimensions() : std::vector<Dimension>{}) {
    if (size.is_static() && size != 0) elements *= static_cast<double>(size.size());
  }
  return elements <= 1 << 13;
}

bool is_small(const Model& model) {
  const auto small_body = [](const Body& body) { return is_small(*body); };
  return std::ranges::all_of(model.ordered_nodes(), [&](const NodePtr& node) {
    return std::ranges::all_of(node->outputs(), [](const Port& port) { return is_small(port.shape()); }) &&
           std::ranges::all_of(node->op().bodies(), small_body);
  });
}

Shape concrete_shape(const PartialShape& shape) {
  if (!shape.has_rank()) return {2, 3};
  Shape sizes;
  for (const Dimension size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : 2);
  return sizes;
}

void run_if_small(const Model& model) {
  to_string(model);
  std::map<Port, PartialShape> shapes;
  const Model fixed = model.clone();
  for (const Port& input : fixed.inputs()) shapes[input] = concrete_shape(input.shape());
  Model(fixed).reshape(shapes);
  if (!is_small(fixed)) return;

  InferRequest request = Core().compile_model(model, "CPU", {.threads = 1}).create_infer_request();
  for (std::size_t i = 0; const Port& input : fixed.inputs())
    request.set_input_tensor(i++, sample_tensor(input.type(), input.shape().to_shape()));
  const auto has_bodies = [](const NodePtr& node) { return !node->op().bodies().empty(); };
  if (std::ranges::none_of(model.ordered_nodes(), has_bodies)) return request.infer();
  // A Loop may run for ever. Destroying the request then has to cancel it.
  request.start_async();
  request.wait_for(std::chrono::milliseconds(30));
}

}  // namespace

Tensor sample_tensor(ElementType type, const Shape& shape) {
  Tensor tensor(type, shape);
  std::vector<float> values(tensor.size());
  for (std::size_t i = 0; float& value : values) value = static_cast<float>((++i * 7) % 11) / 4;
  tensor.assign(values);
  return tensor;
}

void fuzz_onnx(std::string_view input) { run_if_small(read_onnx(write_file("input.onnx", input))); }

void fuzz_ir(std::string_view input) {
  const std::size_t end = std::min(input.find('\0'), input.size());
  write_file("input.bin", input.substr(std::min(end + 1, input.size())));
  run_if_small(read_ir(write_file("input.xml", input.substr(0, end))));
}

void fuzz_npy(std::string_view input) {
  const Tensor array = read_npy(write_file("input.npy", input));
  if (array.size() == 1) array.item<bool>();
  write_npy(write_file("copy.npy", ""), array);
  if (read_npy(folder() / "copy.npy") != array)
    throw std::logic_error("the array changed after writing and reading it");
}

}  // namespace ocellus::fuzz
