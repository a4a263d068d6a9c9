// Mutates an ONNX model as a protobuf message rather than as bytes.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "tests/fuzz/mutation.hpp"

namespace ocellus::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// The messages of a model, at every depth, and the names of its tensors.
struct Parts {
  explicit Parts(Message& root) { add(root); }

  void add(Message& message) {
    messages.push_back(&message);
    if (auto* tensor = dynamic_cast<onnx::TensorProto*>(&message)) names.push_back(tensor->name());
    if (auto* value = dynamic_cast<onnx::ValueInfoProto*>(&message)) names.push_back(value->name());
    if (auto* node = dynamic_cast<onnx::NodeProto*>(&message))
      names.insert(names.end(), node->output().begin(), node->output().end());
    const auto& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    access.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      if (field->message_type() == nullptr) continue;
      if (!field->is_repeated()) add(*access.MutableMessage(&message, field));
      for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
        add(*access.MutableRepeatedMessage(&message, field, i));
    }
  }

  /// A random message of type T, or null if there is none.
  template <class T>
  T* pick_random(Mutation& mutation) const {
    std::vector<T*> found;
    for (Message* message : messages) {
      if (auto* typed = dynamic_cast<T*>(message)) found.push_back(typed);
    }
    return found.empty() ? nullptr : mutation.pick(found);
  }

  std::vector<Message*> messages;
  std::vector<std::string> names{""};
};

struct DataType {
  int code;
  std::size_t size;
  bool is_float = false;
};

constexpr auto data_types = std::to_array<DataType>({{1, 4, true},
                                                     {7, 8},
                                                     {6, 4},
                                                     {2, 1},
                                                     {3, 1},
                                                     {4, 2},
                                                     {5, 2},
                                                     {9, 1},
                                                     {10, 2, true},
                                                     {11, 8, true},
                                                     {12, 4},
                                                     {13, 8},
                                                     {16, 2, true}});

void mutate_list(google::protobuf::RepeatedField<std::int64_t>& list, Mutation& mutation) {
  const int at = mutation.below(list.size());
  if (list.empty() || mutation.one_in(6)) return list.Add(mutation.integer());
  if (mutation.one_in(6)) return list.RemoveLast();
  list[at] = mutation.integer(list[at]);
}

/// Mutates a tensor so that its data still matches its type and shape.
void mutate_tensor(onnx::TensorProto& tensor, Mutation& mutation) {
  if (mutation.one_in(2)) mutate_list(*tensor.mutable_dims(), mutation);
  const auto* same = std::ranges::find(data_types, tensor.data_type(), &DataType::code);
  const DataType type = same == data_types.end() || mutation.one_in(8) ? mutation.pick(data_types) : *same;
  double count = 1;
  for (const std::int64_t size : tensor.dims()) count *= static_cast<double>(size);
  if (!(count >= 0 && count <= 512)) return;
  std::string bytes = mutation.elements(static_cast<std::size_t>(count), type.size, type.is_float);
  if (bytes.size() == tensor.raw_data().size() && !mutation.one_in(4)) {
    const std::size_t at = mutation.below(static_cast<std::size_t>(count)) * type.size;
    bytes = std::string(tensor.raw_data()).replace(at, type.size, bytes, at, type.size);
  }
  tensor.set_data_type(type.code);
  tensor.set_raw_data(bytes);
}

void mutate_attribute(onnx::AttributeProto& attribute, Mutation& mutation) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT: return attribute.set_i(mutation.integer(attribute.i()));
    case onnx::AttributeProto::FLOAT: return attribute.set_f(mutation.real());
    case onnx::AttributeProto::INTS: return mutate_list(*attribute.mutable_ints(), mutation);
    case onnx::AttributeProto::FLOATS: return attribute.add_floats(mutation.real());
    case onnx::AttributeProto::STRINGS: return attribute.add_strings(mutation.word(attribute.name()));
    default:
      attribute.set_s(mutation.one_in(4) ? mutate_bytes(attribute.s(), mutation)
                                         : mutation.word(attribute.name()));
  }
}

/// Adds a random attribute. The vocabulary lists each op's attributes as a type number and a name.
void add_attribute(onnx::NodeProto& node, Mutation& mutation) {
  const std::string word = mutation.word(node.op_type());
  if (word.empty()) return;
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_type(static_cast<onnx::AttributeProto::AttributeType>(std::stoi(word)));
  attribute.set_name(word.substr(word.find(' ') + 1));
  for (int left = mutation.below(4); left >= 0; --left) mutate_attribute(attribute, mutation);
}

void set_op(onnx::NodeProto& node, Mutation& mutation) {
  const std::string type = mutation.word("op_type");
  const std::size_t dot = type.rfind('.');
  node.set_domain(dot == std::string::npos ? "" : type.substr(0, dot));
  node.set_op_type(type.substr(dot + 1));
  node.clear_attribute();
  for (int left = mutation.below(3); left > 0; --left) add_attribute(node, mutation);
}

void mutate_node(onnx::NodeProto& node, const Parts& parts, Mutation& mutation) {
  switch (mutation.below(6)) {
    case 0: return set_op(node, mutation);
    case 1:
    case 2: return add_attribute(node, mutation);
    case 3: return node.add_input(mutation.pick(parts.names));
    default:
      if (node.input_size() > 0)
        node.set_input(mutation.below(node.input_size()), mutation.pick(parts.names));
  }
}

/// Changes the shape of an input, or turns an input into a constant or a constant into an input.
void mutate_inputs(onnx::GraphProto& graph, Mutation& mutation) {
  if (graph.initializer_size() > 0 && mutation.one_in(4)) {
    auto& constants = *graph.mutable_initializer();
    const auto constant = constants.begin() + mutation.below(constants.size());
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(constant->name());
    auto& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(constant->data_type());
    type.mutable_shape();
    for (const std::int64_t size : constant->dims()) type.mutable_shape()->add_dim()->set_dim_value(size);
    constants.erase(constant);
    return;
  }
  if (graph.input_size() == 0) return;
  onnx::ValueInfoProto& input = *graph.mutable_input(mutation.below(graph.input_size()));
  auto& type = *input.mutable_type()->mutable_tensor_type();
  auto& sizes = *type.mutable_shape()->mutable_dim();
  if (mutation.one_in(6)) {
    onnx::TensorProto& constant = *graph.add_initializer();
    constant.set_name(input.name());
    constant.set_data_type(type.elem_type());
    for (const auto& size : sizes) constant.add_dims(size.dim_value());
    mutate_tensor(constant, mutation);
  } else if (mutation.one_in(8)) {
    type.set_elem_type(mutation.pick(data_types).code);
  } else {
    auto& size = sizes.empty() || mutation.one_in(8) ? *sizes.Add() : sizes[mutation.below(sizes.size())];
    size.set_dim_value(mutation.integer(size.dim_value()));
  }
}

/// Mutates any field of any message, to reach what the other mutations never touch.
void mutate_field(Message& message, const Parts& parts, Mutation& mutation) {
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  const auto& type = *message.GetDescriptor();
  const FieldDescriptor* field = fields.empty() || mutation.one_in(4)
                                     ? type.field(mutation.below(type.field_count()))
                                     : mutation.pick(fields);
  const int count = field->is_repeated() ? access.FieldSize(message, field) : 0;
  if (count > 0 && mutation.one_in(2)) {
    access.SwapElements(&message, field, mutation.below(count), count - 1);
    if (mutation.one_in(2)) access.RemoveLast(&message, field);
  } else if (mutation.one_in(4)) {
    access.ClearField(&message, field);
  } else if (field->message_type() != nullptr) {
    const Message& other = *mutation.pick(parts.messages);
    const std::string bytes = other.GetDescriptor() == field->message_type() ? other.SerializeAsString() : "";
    (field->is_repeated() ? access.AddMessage(&message, field) : access.MutableMessage(&message, field))
        ->MergeFromString(bytes);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    const std::string text = mutation.one_in(2) ? mutation.pick(parts.names) : mutation.word(field->name());
    field->is_repeated() ? access.AddString(&message, field, text) : access.SetString(&message, field, text);
  } else {
    // When parsed, a second occurrence of a field replaces the first, or is appended if the field is
    // repeated.
    access.MutableUnknownFields(&message)->AddVarint(field->number(), mutation.integer());
  }
}

void rename_tensors(onnx::GraphProto& graph, const std::string& prefix) {
  const auto rename = [&](std::string& name) {
    if (!name.empty()) name.insert(0, prefix);
  };
  for (Message* message : Parts(graph).messages) {
    if (auto* tensor = dynamic_cast<onnx::TensorProto*>(message)) rename(*tensor->mutable_name());
    if (auto* value = dynamic_cast<onnx::ValueInfoProto*>(message)) rename(*value->mutable_name());
    if (auto* node = dynamic_cast<onnx::NodeProto*>(message)) {
      for (std::string& name : *node->mutable_input()) rename(name);
      for (std::string& name : *node->mutable_output()) rename(name);
    }
  }
}

}  // namespace

std::string mutate_onnx(std::string input, Mutation& mutation) {
  onnx::ModelProto model;
  if (!model.ParseFromString(input)) return mutate_bytes(std::move(input), mutation);
  const Parts parts(model);
  const int kind = mutation.below(11);
  if (auto* tensor = kind < 3 ? parts.pick_random<onnx::TensorProto>(mutation) : nullptr) {
    mutate_tensor(*tensor, mutation);
  } else if (auto* attribute = kind < 5 ? parts.pick_random<onnx::AttributeProto>(mutation) : nullptr) {
    mutate_attribute(*attribute, mutation);
  } else if (auto* node = kind == 5 || kind == 6 ? parts.pick_random<onnx::NodeProto>(mutation) : nullptr) {
    mutate_node(*node, parts, mutation);
  } else if (kind < 9) {
    mutate_inputs(*model.mutable_graph(), mutation);
  } else {
    mutate_field(*mutation.pick(parts.messages), parts, mutation);
  }
  return model.SerializeAsString();
}

// Appends the second model to the first, and connects it to one of the first's outputs.
std::string cross_onnx(const std::string& first, const std::string& second, Mutation& mutation) {
  onnx::ModelProto model;
  onnx::ModelProto other;
  if (!model.ParseFromString(first) || !other.ParseFromString(second) || model.graph().output_size() == 0)
    return first;
  onnx::GraphProto& tail = *other.mutable_graph();
  rename_tensors(tail, std::string(1, static_cast<char>('A' + mutation.below(26))));
  const std::string joint = mutation.pick(model.graph().output()).name();
  if (tail.node_size() > 0 && tail.node(0).input_size() > 0) {
    onnx::NodeProto& node = *tail.mutable_node(0);
    node.set_input(mutation.one_in(3) ? mutation.below(node.input_size()) : 0, joint);
  }
  if (!mutation.one_in(4)) model.mutable_graph()->clear_output();
  model.mutable_graph()->MergeFrom(tail);
  model.mutable_functions()->MergeFrom(other.functions());
  return model.SerializeAsString();
}

}  // namespace ocellus::fuzz
