#include "runtime/formats/onnx/scope.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/converters/builtin.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus::onnx_format {
namespace {

/// An attribute's value, or nothing if the attribute is a subgraph.
std::optional<OnnxAttribute> value_of(const onnx::AttributeProto& proto, const ModelFile& model_file) {
  using Proto = onnx::AttributeProto;
  switch (proto.type()) {
    case Proto::INT: return proto.i();
    case Proto::FLOAT: return proto.f();
    case Proto::STRING: return proto.s();
    case Proto::TENSOR: return read_tensor(proto.t(), model_file);
    case Proto::SPARSE_TENSOR: return read_tensor(proto.sparse_tensor(), model_file);
    case Proto::INTS: return Shape(proto.ints().begin(), proto.ints().end());
    case Proto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case Proto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case Proto::GRAPH: return std::nullopt;
    default: unsupported("the kind of attribute '{}' is not supported", proto.name());
  }
}

Port constant_from(const onnx::TensorProto& proto, const ModelFile& model_file, const std::string& name) {
  if (four_bit_type(proto.data_type())) return as_four_bit(constant(read_four_bit(proto, model_file), name));
  return constant(read_tensor(proto, model_file), name);
}

Port constant_from(const onnx::SparseTensorProto& proto, const ModelFile& model_file,
                   const std::string& name) {
  return constant(read_tensor(proto, model_file), name);
}

std::size_t used_outputs(const onnx::NodeProto& node) {
  int count = node.output_size();
  while (count > 0 && node.output(count - 1).empty()) --count;
  return static_cast<std::size_t>(count);
}

/// The ports that get a tensor's name. Later ops often bypass the Convert that rounds an f32 result to 16
/// bits, so the f32 result gets the name too.
Ports ports_to_name(const Port& port) {
  const bool rounds = port.node()->is<op::Convert>() && port.node()->input(0).node()->name().empty();
  return rounds && widened(port) == port.node()->input(0) ? Ports{port, widened(port)} : Ports{port};
}

}  // namespace

void Import::count_repeated(const google::protobuf::MessageLite& part) {
  constexpr std::size_t max_mebibytes = 256;
  bytes_repeated += part.ByteSizeLong();
  check(bytes_repeated <= max_mebibytes << 20U,
        "calls of functions make the model grow by more than the limit of {} MiB", max_mebibytes);
}

Scope Scope::nested(Scope* outer, const Call* call) const {
  check(depth_ < Model::max_nesting, "subgraphs and functions are nested over the limit of {}",
        Model::max_nesting);
  Scope scope(import_);
  scope.outer_ = outer;
  scope.call_ = call;
  scope.depth_ = depth_ + 1;
  scope.assumes_ranks_ = assumes_ranks_;
  return scope;
}

void Scope::define(const std::string& name, Port port) { tensors_.insert_or_assign(name, std::move(port)); }

void Scope::define_initializers(const onnx::GraphProto& graph) {
  const auto add = [&](const std::string& name, const auto& proto) {
    if (tensors_.contains(name)) return;
    define(name, with_context([&] { return message("initializer '{}'", name); },
                              [&] { return constant_from(proto, import_.model_file, name); }));
  };
  for (const auto& proto : graph.initializer()) add(proto.name(), proto);
  for (const auto& proto : graph.sparse_initializer()) add(proto.values().name(), proto);
}

bool Scope::is_defined(const std::string& name) const {
  return tensors_.contains(name) || (outer_ != nullptr && outer_->is_defined(name));
}

Port Scope::find(const std::string& name) {
  if (name.empty()) return {};
  if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
  check(outer_ != nullptr, "tensor '{}' is read, but nothing produces it", name);
  const Port outside = outer_->find(name);
  Port port = in_bytes(outside);
  if (port && is_constant(port)) {
    port = port.node()->clone({});
  } else if (port) {
    expect_tensor(port);
    captures_.captured.push_back(port);
    port = captures_.parameters.emplace_back(create_parameter(port.info(), name));
  }
  if (is_four_bit(outside)) port = as_four_bit(port);
  define(name, port);
  return port;
}

Ports Scope::read_nodes(const onnx::GraphProto& graph) {
  std::vector<std::string> outputs;
  for (const onnx::ValueInfoProto& output : graph.output()) outputs.push_back(output.name());
  Ports ports = read_nodes(graph.node(), outputs);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    check(static_cast<bool>(ports[i]), "output {} has no tensor", i);
    if (depth_ == 0) ports[i] = in_bytes(ports[i]);
    expect_tensor(ports[i]);
  }
  return ports;
}

Ports Scope::read_nodes(const NodeProtos& nodes, const std::vector<std::string>& outputs) {
  import_.nodes_read += static_cast<std::size_t>(nodes.size());
  check(import_.nodes_read <= Model::max_nodes, "the model has more nodes than the limit of {}",
        Model::max_nodes);
  for (const onnx::NodeProto* node :
       schedule(nodes, outputs, [&](const std::string& name) { return is_defined(name); })) {
    with_context([&] { return describe(*node); }, [&] { read_node(*node); });
  }
  Ports ports;
  for (const std::string& name : outputs) ports.push_back(find(name));
  return ports;
}

void Scope::read_node(const onnx::NodeProto& node) {
  Ports inputs;
  for (const std::string& name : node.input()) inputs.push_back(find(name));
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  const bool has_subgraphs = std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
  const bool all_inputs_constant =
      !inputs.empty() && !has_subgraphs &&
      std::ranges::all_of(inputs, [](const Port& input) { return !input || is_constant(input); });
  Ports outputs = apply(node, std::move(inputs));
  for (std::size_t i = 0; const std::string& name : node.output()) {
    Port port = i < outputs.size() ? outputs[i] : Port();
    if (++i; name.empty()) continue;
    if (!port) unsupported("its output {} is not supported", i - 1);
    // Fold the node, so that later converters can tell true constants from values that only follow from the
    // current input shapes and would change on a reshape.
    if (all_inputs_constant && port.info().value && !is_constant(port)) port = constant(port.info().value);
    for (const Port& named : ports_to_name(port)) {
      if (named.node()->name().empty()) named.node()->set_name(node.name().empty() ? name : node.name());
      // Names inside a function are local, and would be duplicated by every call.
      if (call_ == nullptr && !named.node()->is<op::Parameter>()) named.add_name(name);
    }
    define(name, std::move(port));
  }
}

Scope::Attributes Scope::attributes_of(const onnx::NodeProto& node) const {
  Attributes attributes;
  for (const onnx::AttributeProto& proto : node.attribute()) {
    if (proto.ref_attr_name().empty()) {
      attributes[proto.name()] = {&proto, call_};
      continue;
    }
    check(call_ != nullptr, "attribute '{}' refers to a function's attribute, but is not in a function",
          proto.name());
    const auto given = call_->attributes.find(proto.ref_attr_name());
    if (given == call_->attributes.end()) continue;
    attributes[proto.name()] = given->second;
    import_.count_repeated(*given->second.proto);
  }
  return attributes;
}

std::int64_t Scope::opset_for(const onnx::NodeProto& node) const {
  std::optional<std::int64_t> opset =
      call_ != nullptr ? opset_of(node, call_->function.opset_import()) : std::nullopt;
  if (!opset) opset = opset_of(node, import_.model.opset_import());
  // A standard ONNX op needs an opset version, because its meaning differs between versions.
  check(opset || qualified_type(node) != node.op_type(), "the model does not say which opset it uses");
  return opset.value_or(1);
}

Ports Scope::apply(const onnx::NodeProto& node, Ports inputs) {
  Attributes attributes = attributes_of(node);
  const OnnxConverter* extension = import_.catalog.extension(node);
  const Builtin* builtin = find_builtin(qualified_type(node));
  if (extension == nullptr && builtin == nullptr) {
    const Function* function = import_.catalog.function(node);
    if (function == nullptr) unsupported("the op is not supported");
    return call(*function, inputs, std::move(attributes));
  }
  if (const auto value = attributes.find("value");
      qualified_type(node) == "Constant" && value != attributes.end()) {
    const onnx::TensorProto& tensor = value->second.proto->t();
    if (four_bit_type(tensor.data_type())) return {constant_from(tensor, import_.model_file, node.name())};
  }
  OnnxNode::Attributes values;
  for (const auto& [name, attribute] : attributes) {
    if (auto value = value_of(*attribute.proto, import_.model_file)) values.emplace(name, std::move(*value));
  }
  const auto context = [&](Ports taken) {
    return OnnxNode(node.op_type(), opset_for(node), std::move(taken), used_outputs(node), std::move(values));
  };
  if (extension != nullptr) {
    std::ranges::for_each(inputs, expect_tensor);
    return (*extension)(context(std::move(inputs)));
  }
  const ElementType type = prepare_inputs(*builtin, inputs);
  const OnnxNode prepared = context(std::move(inputs));
  return finish_outputs(
      prepared,
      builtin->convert != nullptr ? builtin->convert(prepared) : read_control_flow(prepared, attributes),
      type);
}

Ports Scope::call(const Function& function, const Ports& inputs, Attributes attributes) const {
  const onnx::FunctionProto& proto = *function.proto;
  check(std::ssize(inputs) <= proto.input_size(), "the function takes {} inputs, but is given {}",
        proto.input_size(), inputs.size());
  if (!import_.called.insert(&function).second) import_.count_repeated(proto);
  for (const onnx::AttributeProto& fallback : function.defaults)
    attributes.try_emplace(fallback.name(), Attribute{&fallback});
  const Call call{proto, std::move(attributes)};
  Scope body = nested(nullptr, &call);
  for (std::size_t i = 0; const std::string& name : proto.input()) {
    body.define(name, i < inputs.size() ? inputs[i] : Port());
    ++i;
  }
  return body.read_nodes(proto.node(), {proto.output().begin(), proto.output().end()});
}

}  // namespace ocellus::onnx_format
