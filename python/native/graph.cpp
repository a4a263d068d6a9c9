// Bindings for Port, Node and Model.
#include "python/native/bindings.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus::python {
namespace {

py::object read_only(const RuntimeInfo& info) {
  py::dict copy;
  for (const auto& [key, value] : info) copy[decode_utf8(key)] = decode_utf8(value);
  return py::module_::import("types").attr("MappingProxyType")(copy);
}

py::frozenset names_of(const Port& port) {
  auto names = port.descriptor().names;
  if (port.node()->is<op::Result>()) {
    const auto& returned = port.node()->input(0).descriptor().names;
    names.insert(returned.begin(), returned.end());
  }
  return py::frozenset(py::cast(names));
}

/// Returns a list unchanged, and wraps any other value in a list.
py::list as_list(const py::object& value) {
  return py::isinstance<py::list>(value) ? py::list(value) : py::list(py::make_tuple(value));
}

Nodes nodes_of(const py::handle& items, const char* role) {
  Nodes nodes;
  for (const py::handle item : items) {
    if (!py::isinstance<Node>(item) && !py::isinstance<Port>(item))
      throw py::type_error(py::str("expected ports or nodes as {}, found {!r}").format(role, item));
    nodes.push_back(py::isinstance<Node>(item) ? item.cast<Node&>().shared_from_this()
                                               : item.cast<Port>().node());
  }
  return nodes;
}

Model make_model(const py::object& outputs, const py::iterable& parameters, const py::iterable& sinks,
                 std::string name) {
  Ports ports;
  for (const py::handle output :
       py::isinstance<py::iterable>(outputs) ? py::list(outputs) : as_list(outputs)) {
    const NodePtr node = nodes_of(py::make_tuple(output), "outputs").front();
    std::ranges::copy(py::isinstance<Port>(output) ? Ports{output.cast<Port>()} : node->outputs(),
                      std::back_inserter(ports));
  }
  return {ports, nodes_of(parameters, "parameters"), nodes_of(sinks, "sinks"), std::move(name)};
}

Ports add_outputs(Model& model, const py::object& outputs) {
  std::vector<TensorRef> tensors;
  for (const py::handle output : as_list(outputs)) {
    py::detail::make_caster<TensorRef> tensor;
    if (!tensor.load(output, false)) {
      throw py::type_error(py::str("expected a port, a tensor's name or (a node's name, a port number) at "
                                   "position {}, found {} {!r}")
                               .format(tensors.size(), py::type::handle_of(output).attr("__name__"), output));
    }
    tensors.push_back(py::detail::cast_op<TensorRef&>(tensor));
  }
  return model.add_outputs(tensors);
}

Port input_of(const Model& model, const PortKey& key) {
  return by_key(key, [&](const auto&... which) { return model.input(which...); });
}

void reshape_inputs(Model& model,
                    const std::map<std::variant<std::size_t, std::string, Port>, PartialShape>& given) {
  std::map<Port, PartialShape> shapes;
  for (const auto& [key, shape] : given) {
    const auto* name = std::get_if<std::string>(&key);
    const auto* port = std::get_if<Port>(&key);
    shapes[port != nullptr   ? *port
           : name != nullptr ? model.input(*name)
                             : model.input(std::get<0>(key))] = shape;
  }
  model.reshape(shapes);
}

/// `compute` runs without the GIL, so it gets tensor handles that no other thread shares.
bool evaluate_into(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                   const std::function<void(Tensors inputs, Tensors outputs)>& compute) {
  const ForkGuard guard;
  const std::vector<Tensor> views = views_of(inputs);
  std::vector<Tensor> results;
  for (const Tensor& output : outputs) results.emplace_back(output.type(), Shape{0});
  {
    const WithoutGil released;
    compute(views, results);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].copy_from(results[i]);
  return true;
}

void bind_operators(py::class_<Port>& port) {
  // This makes NumPy defer to Port's reflected operators in expressions such as `array + port`.
  port.attr("__array_ufunc__") = py::none();
  for (const auto& [symbol, function] :
       {std::pair("add__", "add"), {"sub__", "subtract"}, {"mul__", "multiply"}, {"truediv__", "divide"}}) {
    for (const bool reflected : {false, true}) {
      port.def(((reflected ? "__r" : "__") + std::string(symbol)).c_str(),
               [name = function, reflected](const Port& self, const py::object& other) {
                 const py::object apply = import_name("ops", name);
                 return reflected ? apply(other, self) : apply(self, other);
               });
    }
  }
}

void bind_port(py::class_<Port>& port) {
  port.def_property_readonly("node", [](const Port& self) { return self.node(); })
      .def_property_readonly("index", &Port::index)
      .def_property_readonly("element_type", &Port::type)
      .def_property_readonly("shape", &Port::shape)
      .def_property(
          "layout", [](const Port& self) { return to_string(self.layout()); },
          [](const Port& self, std::string_view layout) { self.set_layout(layout); })
      .def_property("names", &names_of,
                    [](const Port& self, const std::set<std::string>& names) {
                      self.descriptor().names = {names.begin(), names.end()};
                    })
      .def_property_readonly("any_name", &Port::any_name)
      .def_property_readonly("runtime_info",
                             [](const Port& self) { return read_only(self.descriptor().runtime_info); })
      .def_property_readonly("value",
                             [](const Port& self) -> py::object {
                               const Tensor& value = self.info().value;
                               return value ? py::cast(value.clone()).attr("__array__")() : py::none();
                             })
      .def("__eq__",
           [](const Port& self, const py::object& other) {
             return py::isinstance<Port>(other) && self == other.cast<Port>();
           })
      .def("__hash__", [](const Port& self) { return std::hash<NodePtr>()(self.node()) + self.index(); })
      .def("__repr__", [](const Port& self) {
        return decode_utf8("<Port '" + self.any_name() + "' " + to_string(self.info()) + ">");
      });
}

void bind_node(py::class_<Node, NodePtr>& node) {
  node.def_property_readonly("type_name", &Node::type_name)
      .def_property("name", &Node::name, &Node::set_name)
      .def_property_readonly("inputs", [](const Node& self) { return self.inputs(); })
      .def_property_readonly("outputs", &Node::outputs)
      .def(
          "set_input",
          [](Node& self, std::size_t index, const Port& source) {
            // Connect to a Result's source instead of the Result itself. A Result takes its names from its
            // source, so a cycle through one would make that lookup endless.
            self.set_input(index, source.node()->is<op::Result>() ? source.node()->input(0) : source);
          },
          "index"_a, "source"_a)
      .def(
          "evaluate",
          [](const Node& self, const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
            return evaluate_into(inputs, outputs,
                                 std::bind_front(&Node::evaluate, self.clone(self.inputs())));
          },
          "inputs"_a, py::kw_only(), "outputs"_a)
      .def("__repr__", [](const Node& self) { return decode_utf8("<" + to_string(self) + ">"); });
}

void bind_model(py::module_& module) {
  bind_class<Model>(module, "Model")
      .def(py::init(&make_model), "outputs"_a, "parameters"_a, py::kw_only(), "sinks"_a = py::tuple(),
           "name"_a = "")
      .def_property("name", &Model::name, &Model::set_name)
      .def_property(
          "runtime_info", [](const Model& self) { return read_only(self.runtime_info()); },
          [](Model& self, RuntimeInfo info) { self.runtime_info() = std::move(info); })
      .def_property_readonly("inputs", &Model::inputs)
      .def_property_readonly("outputs", &Model::outputs)
      .def_property_readonly("sinks", &Model::sinks)
      .def("input", &input_of, "key"_a = py::none())
      .def(
          "output",
          [](const Model& self, const PortKey& key) {
            return by_key(key, [&](const auto&... which) { return self.output(which...); });
          },
          "key"_a = py::none())
      .def("get_ordered_ops", &Model::ordered_nodes)
      .def(
          "get_parameter_index",
          [](const Model& self, const Port& port) { return self.parameter_index(port.node()); },
          "parameter"_a)
      .def("get_result_index", &Model::result_index, "output"_a)
      .def("add_outputs", &add_outputs, "outputs"_a)
      .def("reshape", &reshape_inputs, "shapes"_a)
      .def("reshape", py::overload_cast<const PartialShape&>(&Model::reshape), "shapes"_a)
      .def("get_batch",
           [](const Model& self) {
             const Dimension batch = get_batch(self);
             return batch.is_static() ? batch.size() : -1;
           })
      .def(
          "set_batch", [](Model& self, std::int64_t size) { set_batch(self, size); }, "size"_a = -1)
      .def(
          "replace_parameter",
          [](Model& self, std::size_t index, const Port& port) {
            if (!port.node()->is<op::Parameter>())
              throw Error(describe(*port.node()) + " is not a parameter");
            self.replace_parameter(index, port.node());
          },
          "index"_a, "parameter"_a)
      .def("validate", &Model::validate)
      .def("clone", &Model::clone)
      .def(
          "evaluate",
          [](const Model& self, const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
            return evaluate_into(inputs, outputs,
                                 [model = checked_copy(self)](Tensors given, Tensors results) {
                                   evaluate(model, given, results);
                                 });
          },
          "inputs"_a, py::kw_only(), "outputs"_a)
      .def("__repr__", [](const Model& self) { return decode_utf8("<" + to_string(self) + ">"); });
}

}  // namespace

Model checked_copy(const Model& model) {
  Model copy = model.clone();
  copy.validate();
  return copy;
}

void bind_graph(py::module_& module) {
  auto port = bind_class<Port>(module, "Port");
  auto node = bind_class<Node, NodePtr>(module, "Node");
  bind_port(port);
  bind_operators(port);
  bind_node(node);
  bind_model(module);
}

}  // namespace ocellus::python
