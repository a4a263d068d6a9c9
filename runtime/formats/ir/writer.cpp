// Writes OpenVINO IR: rewrites a copy of the model into IR layers, and saves the XML and the weights.
#include "ocellus/runtime/ir.hpp"

#include <cerrno>
#include <sstream>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/ir/op_writers.hpp"
#include "runtime/formats/ir/port_maps.hpp"
#include "runtime/formats/ir/serialized.hpp"
#include "runtime/formats/ir/vocabulary.hpp"
#include "runtime/formats/ir/weights.hpp"
#include "runtime/formats/ir/xml.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus::ir {
namespace {

namespace fs = std::filesystem;

struct Destination {
  WeightsWriter weights;
  std::set<std::string> unsupported_ops;
};

/// Whether GraphWriter can write the node directly, without converting it to a LayerOp.
bool is_structural(const Node& node) {
  return node.is<LayerOp>() || node.is<op::Parameter>() || node.is<op::Constant>() || node.is<op::Result>() ||
         node.is<op::ReadValue>() || node.is<op::Assign>() || has_bodies(node.type_name());
}

Ports write_op(const Node& node) {
  if (is_structural(node)) return {};
  for (const auto write_family : {write_tensor_op, write_network_op}) {
    if (Ports outputs = write_family(node); !outputs.empty()) return outputs;
  }
  const auto direct = std::ranges::find(direct_layers(), node.type_name(),
                                        [](const DirectLayer& layer) { return layer.op.name(); });
  if (direct == direct_layers().end()) unsupported("");
  return as_layer(node, {direct->type, direct->opset, Attributes::of(node.op())}, node.inputs());
}

/// Writes one graph: the top-level <net>, or the body of a control-flow layer.
class GraphWriter {
 public:
  GraphWriter(Destination& file, pugi::xml_node graph)
      : file_(file), layers_(graph.append_child("layers")), edges_(graph.append_child("edges")) {}

  /// This rewrites `model` in place, so pass a clone.
  BodyLayers write(const Model& model) {
    const bool nested = layers_.parent().name() != std::string_view("net");
    rewrite(model, [&](const NodePtr& node) { return adapt_loop(*node, nested); });
    // Some ops are first decomposed into simpler ones, which become layers in the next round.
    while (rewrite(model, [&](const NodePtr& node) { return try_write_op(*node); })) {
    }
    for (const NodePtr& result : model.results()) copy_metadata_to_source(*result);
    for (const NodePtr& node : model.ordered_nodes()) write_layer(node);
    BodyLayers body{std::make_shared<Model>(model)};
    for (const NodePtr& node : model.parameters()) body.parameter_ids.push_back(ids_.at(node.get()));
    for (const NodePtr& node : model.results()) body.result_ids.push_back(ids_.at(node.get()));
    return body;
  }

 private:
  Ports try_write_op(const Node& node) {
    try {
      return write_op(node);
    } catch (const Unsupported& error) {
      const std::string_view form = error.what();
      file_.unsupported_ops.insert(message("{}{}{}", node.type_name(), form.empty() ? "" : " ", form));
      return {};
    }
  }

  /// IR stores an output's names and layout on the tensor that feeds the Result layer.
  static void copy_metadata_to_source(Node& result) {
    const Descriptor& output = result.output().descriptor();
    if (result.input(0).node()->is<op::Parameter>()) return;
    Descriptor& source = result.input(0).descriptor();
    source.names.insert(output.names.begin(), output.names.end());
    if (!output.layout.empty()) source.layout = output.layout;
  }

  LayerOp header_of(const Node& node) {
    if (const auto* layer_op = node.as<LayerOp>()) return *layer_op;
    if (const auto* fixed = node.as<op::Constant>()) return {"Const", 1, file_.weights.add(fixed->value)};
    if (const auto* read = node.as<op::ReadValue>()) {
      return {
          "ReadValue", 6,
          Attributes::of(op::ReadValue{read->variable, node.output_info().type, node.output_info().shape})};
    }
    if (node.is<op::Assign>()) return {"Assign", 6, Attributes::of(node.op())};
    if (node.is<op::Parameter>()) return {"Parameter", 1, Attributes::of(node.op())};
    if (node.is<op::If>()) return {"If", 8};
    return {node.type_name(), node.is<op::Loop>() ? 5 : 1};
  }

  std::string unique_name(const Node& node, std::int64_t id) {
    std::string name = node.name().empty() ? message("{}_{}", node.type_name(), id) : node.name();
    while (!names_.insert(name).second) name += message("_{}", id);
    return name;
  }

  void write_layer(const NodePtr& node) {
    const std::int64_t id = std::ssize(ids_);
    ids_[node.get()] = id;
    const LayerOp header = header_of(*node);
    pugi::xml_node layer = layers_.append_child("layer");
    layer.append_attribute("id") = id;
    layer.append_attribute("name") = unique_name(*node, id).c_str();
    layer.append_attribute("type") = std::string(header.type).c_str();
    layer.append_attribute("version") = message("opset{}", header.opset).c_str();
    if (!header.data.texts().empty()) append_element(layer, "data", header.data);
    if (header.type == "Convert" && is_decompression(*node)) {
      append_element(layer.append_child("rt_info"), "attribute",
                     Attributes().set("name", "decompression").set("version", "0"));
    }
    write_ports(*node, id, layer);
    if (!has_bodies(header.type)) return;
    write_control_flow(*node, layer, [&](const Model& body, Infos parameters, pugi::xml_node graph) {
      return GraphWriter(file_, graph).write(specialized(body, parameters));
    });
  }

  void write_ports(Node& node, std::int64_t id, pugi::xml_node layer) {
    std::int64_t port = 0;
    const pugi::xml_node inputs = node.inputs().empty() ? pugi::xml_node() : layer.append_child("input");
    for (const Port& source : node.inputs()) {
      const std::int64_t from =
          std::ssize(source.node()->inputs()) + static_cast<std::int64_t>(source.index());
      append_element(edges_, "edge",
                     Attributes()
                         .set("from-layer", ids_.at(source.node().get()))
                         .set("from-port", from)
                         .set("to-layer", id)
                         .set("to-port", port));
      write_port({source.info()}, port++, inputs);
    }
    if (node.is<op::Result>()) {
      const std::string names = join_names(node.output().descriptor());
      if (!names.empty()) layer.append_attribute("output_names") = names.c_str();
      return;
    }
    const pugi::xml_node outputs = layer.append_child("output");
    if (node.is<op::Assign>()) write_port({node.input(0).info()}, port, outputs);
    for (const Port& output : node.outputs()) write_port(output.descriptor(), port++, outputs);
  }

  static bool is_decompression(const Node& convert) {
    const Port& source = convert.input(0);
    return source.node()->is<op::Constant>() && source.type() == ElementType::f16 &&
           convert.output_info().type == ElementType::f32;
  }

  /// A copy of the body, reshaped to the shapes that its parameters receive. A branch that does not accept
  /// those shapes is copied unchanged.
  static Model specialized(const Model& body, Infos parameters) {
    Model copy = body.clone();
    std::map<Port, PartialShape> shapes;
    for (std::size_t i = 0; i < parameters.size(); ++i) shapes[copy.input(i)] = parameters[i].shape;
    try {
      copy.reshape(shapes);
    } catch (const Error&) {
      return body.clone();
    }
    return copy;
  }

  Destination& file_;
  pugi::xml_node layers_;
  pugi::xml_node edges_;
  std::unordered_map<const Node*, std::int64_t> ids_;
  std::set<std::string> names_;
};

/// Fills in the document, and returns the weights that it refers to. `model` is rewritten in place.
WeightsWriter write_net(const Model& model, pugi::xml_document& document) {
  const pugi::xml_node net =
      append_element(document.root(), "net", Attributes().set("name", model.name()).set("version", "11"));
  Destination file;
  GraphWriter(file, net).write(model);
  write_runtime_info(model.runtime_info(), net);
  std::string unsupported_ops;
  for (const std::string& op : file.unsupported_ops)
    unsupported_ops += message("{}{}", unsupported_ops.empty() ? "" : "; ", op);
  if (!unsupported_ops.empty()) unsupported("OpenVINO IR has no layer for these ops: {}", unsupported_ops);
  return std::move(file.weights);
}

/// A file that is written under a temporary name, and renamed by commit() once it is complete.
class PendingFile {
 public:
  PendingFile(const fs::path& path, const std::function<void(std::ostream&)>& write)
      : path_(path), partial_(fs::path(path) += ".partial") {
    std::ofstream stream(partial_, std::ios::binary);
    write(stream);
    stream.close();
    if (stream.fail()) error_ = std::error_code(errno, std::generic_category());
  }
  ~PendingFile() { fs::remove(partial_, error_); }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  void expect_written() const { check(!error_, "cannot write {}: {}", path_.string(), error_.message()); }
  void commit() {
    fs::rename(partial_, path_, error_);
    expect_written();
  }

 private:
  fs::path path_;
  fs::path partial_;
  std::error_code error_;
};

}  // namespace
}  // namespace ocellus::ir

namespace ocellus {

void write_ir(const Model& model, const std::filesystem::path& xml, const std::filesystem::path& bin) {
  const std::filesystem::path weights =
      bin.empty() ? std::filesystem::path(xml).replace_extension(".bin") : bin;
  check(weights != xml, "{} cannot hold both the graph and the weights", xml.string());
  pugi::xml_document document;
  const ir::WeightsWriter values = ir::write_net(model.clone(), document);
  ir::PendingFile xml_file(xml, [&](std::ostream& stream) { document.save(stream); });
  xml_file.expect_written();
  ir::PendingFile bin_file(weights, [&](std::ostream& stream) { values.write(stream); });
  bin_file.expect_written();
  xml_file.commit();
  bin_file.commit();
}

bool has_ir_form(const Model& model) try {
  const Model copy = model.clone();
  while (rewrite(copy, [](const NodePtr& node) { return ir::write_op(*node); })) {
  }
  return true;
} catch (const Unsupported&) {
  return false;
}

SerializedIr serialize_ir(const Model& model) {
  const Model copy = model.clone();
  rewrite(copy, [](const NodePtr& node) { return ir::join_quantize_pair(*node); });
  pugi::xml_document document;
  std::ostringstream weights;
  ir::write_net(copy, document).write(weights);
  std::ostringstream xml;
  document.save(xml);
  return {std::move(xml).str(), std::move(weights).str()};
}

}  // namespace ocellus
