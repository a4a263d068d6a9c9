#include "runtime/formats/onnx/writer/writer.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/writer/onnx_op.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::onnx_writer {
namespace {

Ports write_op(const NodePtr& node) {
  if (node->is<OnnxOp>() || node->is<op::Parameter>() || node->is<op::Constant>() || node->is<op::Result>())
    return {};
  if (node->output_count() == 1 && node->output_info().value && !node->is<op::Dequantize>())
    return {constant(node->output_info().value)};
  for (const auto write_family : {write_elementwise, write_quantization, write_tensor_op, write_network_op}) {
    if (Ports outputs = write_family(*node); !outputs.empty()) return outputs;
  }
  unsupported("this op is not written as ONNX");
}

Model lowered(const Model& model) {
  Model copy = model.clone();
  absorb_biases(copy);
  // Some ops are first decomposed into simpler ones, which are converted in the next round.
  while (rewrite(copy, [](const NodePtr& node) {
    return with_context([&] { return describe(*node); }, [&] { return write_op(node); });
  })) {
  }
  return copy;
}

void write_attribute(std::string_view name, const OnnxOp::Attribute& value, onnx::AttributeProto& proto) {
  proto.set_name(std::string(name));
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&value)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string_view>(&value)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(std::string(*text));
  } else {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const std::int64_t entry : std::get<Shape>(value)) proto.add_ints(entry);
  }
}

void declare(const std::string& name, const TensorInfo& info, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx_type_code(info.type));
  if (!info.shape.has_rank()) return;
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dimension size : info.shape.dimensions()) {
    onnx::TensorShapeProto::Dimension& axis = *shape.add_dim();
    if (size.is_static()) axis.set_dim_value(size.size());
  }
}

class GraphWriter {
 public:
  explicit GraphWriter(onnx::GraphProto& graph) : graph_(graph) {}

  void write(const Model& model) {
    graph_.set_name("model");
    for (const Port& input : model.inputs()) {
      names_[input] = message("input_{}", graph_.input_size());
      declare(names_[input], input.info(), *graph_.add_input());
    }
    for (const NodePtr& node : model.ordered_nodes()) {
      if (const auto* fixed = node->as<op::Constant>()) write_constant(new_name(node), fixed->value);
      if (const auto* op = node->as<OnnxOp>()) write_node(*node, *op);
    }
    // An Identity lets an input, a constant or another output be an output too.
    for (const NodePtr& result : model.results()) {
      onnx::NodeProto& identity = *graph_.add_node();
      identity.set_op_type("Identity");
      identity.add_input(names_.at(result->input(0)));
      identity.add_output(message("output_{}", graph_.output_size()));
      declare(identity.output(0), result->output_info(), *graph_.add_output());
    }
  }

 private:
  const std::string& new_name(const Port& port) {
    return names_.emplace(port, message("t{}", names_.size())).first->second;
  }

  void write_constant(const std::string& name, const Tensor& value) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(onnx_type_code(value.type()));
    for (const std::int64_t size : value.shape()) tensor.add_dims(size);
    if (value.size() > 0) tensor.set_raw_data(value.bytes(), value.byte_size());
  }

  void write_node(Node& node, const OnnxOp& op) {
    onnx::NodeProto& proto = *graph_.add_node();
    proto.set_op_type(std::string(op.type));
    // The name is for the runtime's error messages, and has to be unique.
    proto.set_name(message("{}#{}", node.name(), graph_.node_size()));
    for (const Port& input : node.inputs()) {
      proto.add_input(names_.at(input));
      while (static_cast<std::size_t>(proto.input_size()) <= op.omitted_inputs) proto.add_input("");
    }
    for (const Port& output : node.outputs()) proto.add_output(new_name(output));
    for (const auto& [name, value] : op.attributes) write_attribute(name, value, *proto.add_attribute());
  }

  onnx::GraphProto& graph_;
  std::map<Port, std::string> names_;
};

}  // namespace

void OnnxOp::evaluate(Tensors /*inputs*/, Tensors /*outputs*/) {
  fail("an ONNX node is only for writing, and cannot run");
}

Ports as_onnx(const Node& node, OnnxOp op, Ports inputs) {
  for (std::size_t i = 0; i < node.output_count(); ++i) op.outputs.push_back(node.output_info(i));
  return make_node(std::move(op), std::move(inputs))->outputs();
}

Port as_scalar(const Port& x) { return x.shape() == PartialShape{} ? x : reshape(x, {}); }

Port as_list(const Port& x) {
  if (value_of(x)) return integers(known_integers(x));
  return convert(x.shape().has_rank() && x.shape().rank() == 1 ? x : reshape(x, {-1}), ElementType::i64);
}

Shape known_integers(const Port& x) {
  if (!value_of(x)) unsupported("an input that ONNX needs in advance is not a constant");
  return value_of(x).to_vector<std::int64_t>();
}

}  // namespace ocellus::onnx_writer

namespace ocellus {

int onnx_type_code(ElementType type) {
  using Proto = onnx::TensorProto;
  constexpr std::array codes{Proto::BOOL,     Proto::UINT8, Proto::INT8,   Proto::UINT16, Proto::INT16,
                             Proto::UINT32,   Proto::INT32, Proto::UINT64, Proto::INT64,  Proto::FLOAT16,
                             Proto::BFLOAT16, Proto::FLOAT, Proto::DOUBLE};
  return codes.at(static_cast<std::size_t>(type));
}

bool has_onnx_form(const Model& model) try {
  onnx_writer::lowered(model);
  return true;
} catch (const Unsupported&) {
  return false;
}

std::string serialize_onnx(const Model& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(8);
  proto.set_producer_name("ocellus");
  proto.add_opset_import()->set_version(onnx_writer::opset);
  onnx_writer::GraphWriter(*proto.mutable_graph()).write(onnx_writer::lowered(model));
  if (proto.ByteSizeLong() > static_cast<std::size_t>(std::numeric_limits<int>::max()))
    unsupported("the model is larger than the 2 GiB that ONNX can hold in memory");
  return proto.SerializeAsString();
}

}  // namespace ocellus
