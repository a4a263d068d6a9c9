// Reads OpenVINO IR: parses the XML, sorts the layers by their edges, and converts each layer to ops.
#include "ocellus/runtime/ir.hpp"

#include <unordered_map>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/layer.hpp"
#include "runtime/formats/ir/port_maps.hpp"
#include "runtime/formats/ir/weights.hpp"
#include "runtime/formats/ir/xml.hpp"
#include "runtime/graph/node_budget.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus::ir {
namespace {

bool is_known_type(std::string_view type) {
  constexpr std::array<std::string_view, 6> structural{"Parameter", "Const",     "Result",
                                                       "Convert",   "ReadValue", "Assign"};
  return std::ranges::count(structural, type) > 0 || has_bodies(type) || layer_readers().contains(type);
}

/// Finds every layer type that has no reader, also inside bodies, so that one error can list them all.
struct TypeChecker : pugi::xml_tree_walker {
  std::set<std::string> missing;

  bool for_each(pugi::xml_node& element) override {
    const std::string_view type = element.attribute("type").value();
    if (element.name() == std::string_view("layer") && !type.empty() && !is_known_type(type))
      missing.emplace(type);
    return true;
  }
  void check_types(pugi::xml_node net) {
    net.traverse(*this);
    std::string list;
    for (const std::string& type : missing) list += message("{}{}", list.empty() ? "" : ", ", type);
    if (!list.empty()) unsupported("these layer types are not supported: {}", list);
  }
};

struct File {
  std::string text;
  WeightsReader weights;
  std::int64_t version = 0;

  std::string line(std::ptrdiff_t offset) const {
    const auto end = text.begin() + std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text));
    return message("line {}", std::count(text.begin(), end, '\n') + 1);
  }
};

/// Reads one graph: the top-level <net>, or the body of a control-flow layer.
class GraphReader {
 public:
  GraphReader(File& file, std::size_t depth) : file_(file), depth_(depth) {}

  BodyLayers read(pugi::xml_node graph) {
    check(depth_ <= Model::max_nesting, "bodies are nested over the limit of {}", Model::max_nesting);
    check(!graph.child("layers").empty(), "expected a graph with an element <layers>");
    for (const pugi::xml_node layer : graph.child("layers").children("layer"))
      with_location(layer, [&] { add_layer(layer); });
    for (const pugi::xml_node edge : graph.child("edges").children("edge"))
      with_location(edge, [&] { add_edge(edge); });
    build_in_order();

    BodyLayers body;
    Nodes parameters;
    Nodes sinks;
    Ports results;
    for (const Entry& entry : entries_) {
      if (!entry.boundary_node) continue;
      if (entry.boundary_node->is<op::Parameter>()) {
        parameters.push_back(entry.boundary_node);
        body.parameter_ids.push_back(entry.id);
      } else if (entry.boundary_node->is<op::Result>()) {
        results.emplace_back(entry.boundary_node);
        body.result_ids.push_back(entry.id);
      } else {
        sinks.push_back(entry.boundary_node);
      }
    }
    check(!results.empty() || !sinks.empty(), "the graph has no Result layer");
    body.model = std::make_shared<Model>(results, parameters, sinks, graph.attribute("name").value());
    return body;
  }

 private:
  struct Source {  // An edge's producer: an index into `entries_`, and one of that layer's outputs.
    std::size_t entry;
    std::size_t output;
  };

  struct Entry {  // A layer of the graph.
    pugi::xml_node element;
    std::int64_t id = 0;
    /// These map port ids to input and output indices.
    std::map<std::int64_t, std::size_t> input_ids;
    std::map<std::int64_t, std::size_t> output_ids;
    std::vector<std::optional<Source>> sources;
    std::vector<std::size_t> consumers;
    /// The number of sources that are not built yet.
    std::size_t waiting = 0;
    Ports outputs;
    /// The node, if the layer is one that a Model lists: a Parameter, a Result or an Assign.
    NodePtr boundary_node;
  };

  void with_location(pugi::xml_node element, const std::function<void()>& work) const {
    const auto where = [&] {
      const std::string line = file_.line(element.offset_debug());
      return element.attribute("type").empty()
                 ? line
                 : message("{}: layer '{}' ({})", line, element.attribute("name").value(),
                           element.attribute("type").value());
    };
    with_context(where, work);
  }

  static std::map<std::int64_t, std::size_t> port_ids(pugi::xml_node ports) {
    std::map<std::int64_t, std::size_t> ids;
    for (const pugi::xml_node port : ports.children("port")) {
      const auto id = attributes_of(port).get<std::int64_t>("id");
      check(ids.emplace(id, ids.size()).second, "two ports have id {}", id);
    }
    return ids;
  }

  void add_layer(pugi::xml_node element) {
    check(entries_.size() < Model::max_nodes, "the graph is over the limit of {} nodes", Model::max_nodes);
    Entry entry{element, attributes_of(element).get<std::int64_t>("id"), port_ids(element.child("input")),
                port_ids(element.child("output"))};
    entry.sources.resize(entry.input_ids.size());
    check(positions_.emplace(entry.id, entries_.size()).second, "two layers have id {}", entry.id);
    entries_.push_back(std::move(entry));
  }

  void add_edge(pugi::xml_node element) {
    const Attributes edge = attributes_of(element);
    const auto look_up = [&](const auto& positions, std::string_view key) {
      const auto found = positions.find(edge.get<std::int64_t>(key));
      if (found == positions.end())
        fail("an edge has {} {}, which does not exist", key, edge.get<std::string>(key));
      return found->second;
    };
    const std::size_t from = look_up(positions_, "from-layer");
    const std::size_t to = look_up(positions_, "to-layer");
    std::optional<Source>& source = entries_[to].sources[look_up(entries_[to].input_ids, "to-port")];
    check(!source, "two edges lead to one port of layer {}", entries_[to].id);
    source = {from, look_up(entries_[from].output_ids, "from-port")};
    entries_[from].consumers.push_back(to);
    ++entries_[to].waiting;
  }

  void build_in_order() {
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].waiting == 0) ready.push_back(i);
    }
    for (std::size_t next = 0; next < ready.size(); ++next) {
      Entry& entry = entries_[ready[next]];
      with_location(entry.element, [&] { build(entry); });
      for (const std::size_t consumer : entry.consumers) {
        if (--entries_[consumer].waiting == 0) ready.push_back(consumer);
      }
    }
    if (ready.size() < entries_.size())
      with_location(entry_on_cycle().element, [] { fail("the graph has a cycle through it"); });
  }

  /// Finds a layer on a cycle. Following the sources of any layer that never became ready leads into one.
  const Entry& entry_on_cycle() const {
    const auto is_stuck = [&](const auto& source) { return source && entries_[source->entry].waiting > 0; };
    const Entry* entry = &*std::ranges::max_element(entries_, {}, &Entry::waiting);
    for (std::set<const Entry*> seen; seen.insert(entry).second;) {
      entry = &entries_[std::ranges::find_if(entry->sources, is_stuck)->value().entry];
    }
    return *entry;
  }

  void build(Entry& entry) {
    const Attributes attributes = attributes_of(entry.element);
    const auto type = attributes.get<std::string>("type");
    const auto name = attributes.get<std::string>("name", "");
    const auto version = attributes.get<std::string>("version", "opset1");
    if (!version.starts_with("opset")) unsupported("its version is '{}', not an opset", version);
    Layer layer{Attributes().set("version", version.substr(5)).get<std::int64_t>("version"),
                attributes_of(entry.element.child("data")),
                {},
                entry.output_ids.size()};
    for (const std::optional<Source>& source : entry.sources) {
      check(source.has_value(), "no edge leads to its input {}", layer.inputs.size());
      const Port& input = entries_[source->entry].outputs[source->output];
      layer.inputs.push_back(type == "Convert" ? input : widen(input));
    }

    entry.outputs = outputs_of(type, layer, entry);
    check(entry.outputs.size() >= layer.output_count, "it has {} outputs, but {} are listed",
          entry.outputs.size(), layer.output_count);
    if (entry.boundary_node) entry.boundary_node->set_name(name);
    std::size_t index = 0;
    for (const pugi::xml_node element : entry.element.child("output").children("port")) {
      const Port& port = entry.outputs[index++];
      if (port.node()->name().empty()) port.node()->set_name(name);
      // A no-op layer, such as Identity, must not rename the model input that it passes through.
      if (type == "Parameter" || !port.node()->is<op::Parameter>()) read_port_metadata(element, port);
    }
    if (type == "Parameter") name_after_layer(entry.boundary_node, name);
  }

  Ports outputs_of(std::string_view type, const Layer& layer, Entry& entry) {
    if (type == "Const") return {constant(file_.weights.read(layer.data))};
    if (type == "Convert")
      return {convert(layer.input(0), port_type(layer.data.get<ElementType>("destination_type")))};
    if (type == "ReadValue") return read_value(layer);
    if (has_bodies(type)) {
      return layer.apply(read_control_flow(
          entry.element, [&](pugi::xml_node graph) { return GraphReader(file_, depth_ + 1).read(graph); }));
    }
    if (type == "Parameter") {
      entry.boundary_node = parameter(port_type(layer.data.get<ElementType>("element_type")),
                                      layer.data.get<PartialShape>("shape"));
      return {entry.boundary_node};
    }
    if (type == "Result") {
      entry.boundary_node = read_result(layer, entry);
    } else if (type == "Assign") {
      entry.boundary_node = make_node(op::Assign{layer.data.get<std::string>("variable_id")}, layer.inputs);
    } else {
      check(!type.empty(), "it has no type");
      if (layer.data.get<std::string>("auto_broadcast", "") == "pdpd")
        unsupported("PaddlePaddle's broadcasting is not supported");
      return layer_readers().at(type)(layer);
    }
    return layer.inputs;
  }

  Ports read_value(const Layer& layer) const {
    if (depth_ > 0) unsupported("variables inside a body are not supported");
    op::ReadValue read{layer.data.get<std::string>("variable_id")};
    read.shape = layer.data.get("variable_shape", read.shape);
    if (layer.inputs.empty()) read.type = layer.data.get<ElementType>("variable_type");
    read.type = widened(layer.inputs.empty() ? read.type : layer.input(0).type());
    return layer.apply(read);
  }

  NodePtr read_result(const Layer& layer, const Entry& entry) const {
    const Port& wide = layer.input(0);
    const Source source = entry.sources[0].value();
    const Entry& producer = entries_[source.entry];
    const Port& produced = producer.outputs[source.output];
    const std::string_view precision =
        entry.element.child("input").child("port").attribute("precision").value();
    ElementType type = port_type(produced.type());
    for (const ElementType half : {ElementType::f16, ElementType::bf16}) {
      if (precision == precision_name(half)) type = port_type(half);
    }
    const NodePtr result =
        make_node(op::Result{}, {produced.type() == type ? produced : convert(wide, type)});
    const Port output = result;
    output.descriptor().layout = produced.layout();
    for (std::string& name : split_list(entry.element.attribute("output_names").value()))
      output.add_name(std::move(name));
    if (output.descriptor().names.empty()) output.descriptor().names = produced.descriptor().names;
    const std::string name = producer.element.attribute("name").value();
    name_after_layer(output, producer.output_ids.size() > 1 ? message("{}.{}", name, source.output) : name);
    return result;
  }

  /// In IR version 10, inputs and outputs take their layers' names. In version 11 only unnamed ones do.
  void name_after_layer(const Port& port, const std::string& name) const {
    if (!name.empty() && (file_.version == 10 || port.descriptor().names.empty())) port.add_name(name);
  }

  /// Half precision is kept only in the top-level graph of a version 11 model, for its inputs and outputs.
  ElementType port_type(ElementType type) const {
    return file_.version == 10 || depth_ > 0 ? widened(type) : type;
  }

  Port widen(const Port& port) {
    if (widened(port.type()) == port.type()) return port;
    Port& wide = widened_[port];
    if (!wide) wide = convert(port, ElementType::f32);
    return wide;
  }

  File& file_;
  std::size_t depth_;  ///< How many bodies enclose this graph: 0 for the top level.
  std::vector<Entry> entries_;
  std::unordered_map<std::int64_t, std::size_t> positions_;  ///< The index in `entries_` of each layer id.
  std::map<Port, Port> widened_;  ///< The f32 conversion of each 16-bit float tensor.
};

Model read_file(const std::filesystem::path& xml, const std::filesystem::path& bin) {
  BinaryFile source(xml);
  check(source.size() <= Tensor::max_bytes, "it is over the limit of 4 GiB");
  File file{source.read_text(0, source.size()), WeightsReader(bin)};
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(file.text.data(), file.text.size());
      !parsed) {
    if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
    fail("{}: not well-formed XML: {}", file.line(parsed.offset), parsed.description());
  }
  const pugi::xml_node net = document.child("net");
  check(!net.empty(), "expected OpenVINO IR, whose top element is <net>, found <{}>",
        document.document_element().name());
  file.version = attributes_of(net).get<std::int64_t>("version");
  if (file.version != 10 && file.version != 11)
    unsupported("expected IR version 10 or 11, found {}", file.version);
  TypeChecker().check_types(net);
  const NodeBudget budget;
  Model model = *GraphReader(file, 0).read(net).model;
  model.runtime_info() = read_runtime_info(net.child("rt_info"));
  return model;
}

}  // namespace
}  // namespace ocellus::ir

namespace ocellus {

Model read_ir(const std::filesystem::path& xml, const std::filesystem::path& bin) {
  const std::filesystem::path weights =
      bin.empty() ? std::filesystem::path(xml).replace_extension(".bin") : bin;
  return while_reading(xml, [&] { return ir::read_file(xml, weights); });
}

}  // namespace ocellus
