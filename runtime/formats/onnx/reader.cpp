// Reads an ONNX model from a file or from memory, and keeps the converters that are registered for the
// process.
#include "ocellus/runtime/onnx.hpp"

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <google/protobuf/io/coded_stream.h>
#include <climits>

#include "runtime/core/check.hpp"
#include "runtime/core/process_table.hpp"
#include "runtime/formats/binary_file.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/formats/onnx/scope.hpp"
#include "runtime/graph/node_budget.hpp"

namespace ocellus {
namespace {

using onnx_format::four_bit_type;
using onnx_format::ModelFile;
using onnx_format::Scope;

/// Creates a parameter for each graph input, except those with an initializer, which are constants.
Nodes define_inputs(Scope& scope, const onnx::GraphProto& graph) {
  Nodes parameters;
  std::set<std::string_view> names;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    check(names.insert(input.name()).second, "input '{}' is declared twice", input.name());
    if (scope.is_defined(input.name())) continue;
    const TensorInfo info = with_context([&] { return message("input '{}'", input.name()); },
                                         [&] { return onnx_format::read_input_declaration(input.type()); });
    parameters.push_back(parameter(info.type, info.shape, input.name()));
    const Port port = parameters.back();
    const bool four_bit = four_bit_type(input.type().tensor_type().elem_type()).has_value();
    scope.define(input.name(), four_bit ? onnx_format::as_four_bit(port) : port);
  }
  return parameters;
}

/// Creates an output's Result. Files often declare outdated shapes, so only the type has to agree.
Port result_for(const onnx::ValueInfoProto& output, const Port& port) {
  if (const int code = output.type().tensor_type().elem_type(); code != 0) {
    const std::optional<ElementType> bytes = four_bit_type(code);
    const ElementType declared = bytes ? *bytes : onnx_element_type(code);
    check(declared == port.type(), "output '{}' is declared as {}, but is {}", output.name(), declared,
          port.type());
  }
  Port result = make_node(op::Result{}, {port}, output.name());
  result.add_name(output.name());
  return result;
}

Model read_graph(onnx::GraphProto& graph, onnx_format::Import& import) {
  Scope scope(import);
  for (onnx::TensorProto& initializer : *graph.mutable_initializer()) {
    if (four_bit_type(initializer.data_type())) continue;  // define_initializers() reads it.
    const std::string& name = initializer.name();
    const Port port =
        constant(with_context([&] { return message("initializer '{}'", name); },
                              [&] { return onnx_format::take_tensor(initializer, import.model_file); }),
                 name);
    port.add_name(name);
    scope.define(name, port);
  }
  scope.define_initializers(graph);
  Nodes parameters = define_inputs(scope, graph);
  Ports results = scope.read_nodes(graph);
  for (auto result = results.begin(); const onnx::ValueInfoProto& output : graph.output()) {
    *result = result_for(output, *result);
    ++result;
  }
  return {results, std::move(parameters), {}, graph.name()};
}

using RegisteredConverters = ProcessTable<OnnxConverters>;  // One table for the whole process.

OnnxConverters with_registered(const OnnxConverters& extensions) {
  OnnxConverters all = extensions;
  RegisteredConverters::instance().with_lock([&](const OnnxConverters& registered) {
    // Refer to each converter, because copying one could block on Python's interpreter lock. This is safe
    // because entries are never changed or removed.
    for (const auto& [type, converter] : registered) all.try_emplace(type, std::cref(converter));
  });
  return all;
}

Model read_model(google::protobuf::io::ZeroCopyInputStream& stream, const ModelFile& model_file,
                 const OnnxConverters& extensions) {
  onnx::ModelProto proto;
  google::protobuf::io::CodedInputStream coded(&stream);
  // Each subgraph is nested three protobuf messages below its graph. The limit is generous so that too deep a
  // model usually fails our own nesting check, which has the clearer error.
  coded.SetRecursionLimit(3 * 4 * Model::max_nesting);
  check(proto.ParseFromCodedStream(&coded) && coded.ConsumedEntireMessage() && proto.has_graph(),
        "it is not an ONNX model, or it is truncated or nested too deeply");
  check(proto.graph().output_size() > 0, "the model has no outputs");
  const OnnxConverters converters = with_registered(extensions);
  onnx_format::Import import{proto, model_file, {proto, converters}};
  try {
    const NodeBudget budget;
    Model model = read_graph(*proto.mutable_graph(), import);
    for (const auto& entry : proto.metadata_props())
      model.runtime_info()["onnx/" + entry.key()] = entry.value();
    return model;
  } catch (const Unsupported&) {
    import.catalog.reject_missing_ops();
    throw;
  }
}

void check_size(std::size_t bytes) {
  check(bytes <= INT_MAX,
        "it has {} bytes, but an ONNX model over 2 GiB must keep its weights as external data", bytes);
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the check misses that the lambda moves from both.
void register_onnx_converter(std::string type, OnnxConverter converter) {
  check(converter != nullptr, "the converter for '{}' is null", type);
  RegisteredConverters::instance().with_lock([&](OnnxConverters& registered) {
    check(!registered.contains(type), "a converter for '{}' is registered already", type);
    registered[std::move(type)] = std::move(converter);
  });
}

Model read_onnx(const std::filesystem::path& path, const OnnxConverters& extensions) {
  return while_reading(path, [&] {
    constexpr int block_size = 1 << 18;
    BinaryFile file(path);
    check_size(file.size());
    google::protobuf::io::IstreamInputStream stream(&file.stream(), block_size);
    return read_model(stream, std::filesystem::absolute(path), extensions);
  });
}

Model read_onnx(std::span<const std::byte> bytes, const OnnxConverters& extensions) {
  check_size(bytes.size());
  google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  return read_model(stream, std::nullopt, extensions);
}

}  // namespace ocellus
