// The native functions behind ops.py, passes.py and _onnx.py.
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

using Pairs = op::If::Branch::Pairs;

Body body_of(const py::handle& model) {
  return std::make_shared<Model>(checked_copy(model.cast<const Model&>()));
}

std::int64_t int_field(const py::handle& object, const char* field) {
  return object.attr(field).cast<std::int64_t>();
}

op::If::Branch branch_of(const py::object& branch) {
  return op::If::Branch::bound(body_of(branch.attr("body")), branch.attr("inputs").cast<Pairs>(),
                               branch.attr("outputs").cast<Pairs>());
}

/// Converts the descriptions of how a loop's inputs reach its body's parameters.
std::vector<op::Feed> feeds_of(const py::iterable& given) {
  std::vector<op::Feed> feeds;
  for (const py::handle feed : given) {
    feeds.push_back({int_field(feed, "input"), int_field(feed, "back_edge")});
    const py::object slicing = feed.attr("slicing");
    if (slicing.is_none()) continue;
    feeds.back().slicing = {int_field(slicing, "axis"), int_field(slicing, "start"),
                            int_field(slicing, "stride"), int_field(slicing, "part_size"),
                            int_field(slicing, "end")};
  }
  return feeds;
}

/// Converts the descriptions of how the results of a loop's body become the loop's outputs.
std::vector<op::Yield> yields_of(const py::iterable& given) {
  std::vector<op::Yield> yields;
  for (const py::handle yield : given) {
    yields.push_back({int_field(yield, "result"), yield.attr("axis").cast<std::optional<std::int64_t>>(),
                      yield.attr("reversed").cast<bool>()});
  }
  return yields;
}

void bind_ops(py::module_& module) {
  module.def("parameter", [](const PartialShape& shape, ElementType type, const std::string& name) {
    return Port(parameter(type, shape, name));
  });
  module.def("constant",
             [](const Tensor& value, ElementType type) { return Port(constant(value.clone().as(type))); });
  module.def("result", [](const Port& x) {
    return x.node()->is<op::Result>() ? x : Port(make_node(op::Result{}, {x}));
  });
  module.def("read_value",
             [](const std::string& variable, ElementType type, const PartialShape& shape, Ports first) {
               return Port(make_node(op::ReadValue{variable, type, shape}, std::move(first)));
             });
  module.def("assign",
             [](const std::string& variable, const Port& x) { return make_node(op::Assign{variable}, {x}); });
  module.def("convert", [](const Port& x, ElementType type) { return convert(x, type); });
  module.def("unary", [](const std::string& name, const Port& x) {
    const std::map<std::string, Port (*)(const Operand&)> functions{
        {"relu", relu}, {"abs", abs}, {"floor", floor}, {"ceiling", ceiling}};
    return functions.at(name)(x);
  });
  module.def("binary", [](const std::string& name, const Port& a, const Port& b) {
    const std::map<std::string, Port (*)(const Operand&, const Operand&)> functions{
        {"add", add},
        {"subtract", subtract},
        {"multiply", multiply},
        {"divide", divide},
        {"power", power},
        {"minimum", minimum},
        {"maximum", maximum},
        {"equal", equal},
        {"not_equal", not_equal},
        {"less", less},
        {"less_equal", less_equal},
        {"greater", greater},
        {"greater_equal", greater_equal}};
    return functions.at(name)(a, b);
  });
  module.def("if_", [](Ports inputs, const py::object& then_branch, const py::object& else_branch) {
    return make_node(op::If{branch_of(then_branch), branch_of(else_branch)}, std::move(inputs))->outputs();
  });
  module.def("loop", [](Ports inputs, const py::object& body, const py::iterable& feeds,
                        const py::iterable& yields, std::int64_t counter, std::int64_t condition) {
    return make_node(op::Loop{body_of(body), feeds_of(feeds), yields_of(yields), counter, condition},
                     std::move(inputs))
        ->outputs();
  });
  module.def("tensor_iterator", [](Ports inputs, const py::object& body, const py::iterable& feeds,
                                   const py::iterable& yields) {
    return make_node(op::TensorIterator{body_of(body), feeds_of(feeds), yields_of(yields)}, std::move(inputs))
        ->outputs();
  });
}

Ports call_converter(const py::object& converter, const OnnxNode& node) {
  std::vector<std::optional<Port>> inputs(node.input_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.has_input(i)) inputs[i] = node.input(i);
  }
  OnnxNode::Attributes attributes;
  for (const std::string& name : node.unread_attributes()) {
    OnnxAttribute& value = attributes[name] = node.attribute(name);
    if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = tensor->clone();
  }
  try {
    return converter(node.op_type(), node.opset(), inputs, node.output_count(), attributes).cast<Ports>();
  } catch (const py::error_already_set& error) {
    throw PythonException(error);
  }
}

void bind_onnx(py::module_& module) {
  module.def("onnx_op", [](const std::string& type, const std::vector<std::optional<Port>>& given,
                           OnnxNode::Attributes attributes, std::size_t outputs) {
    Ports inputs;
    for (const std::optional<Port>& input : given) inputs.push_back(input.value_or(Port()));
    return onnx_op(type, std::move(inputs), std::move(attributes), outputs);
  });
  module.def("onnx_element_type", &onnx_element_type);
  // The converter must acquire the GIL: models are read without it, and also on the elements' threads.
  module.def("register_onnx_converter", [](const std::string& type, const py::function& function) {
    register_onnx_converter(type, [converter = share_object(function)](const OnnxNode& node) {
      Ports outputs;
      if (!with_gil([&] { outputs = call_converter(*converter, node); })) throw Error("Python is exiting");
      return outputs;
    });
  });
}

}  // namespace

void bind_builder(py::module_& module) {
  bind_ops(module);
  bind_onnx(module);
  module.def("run_pass", [](Model& model, std::string_view name, const PassOptions& options) {
    model.validate();
    PassManager().add(name, options).run(model);
  });
}

}  // namespace ocellus::python
