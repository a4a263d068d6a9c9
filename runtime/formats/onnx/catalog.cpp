#include "runtime/formats/onnx/catalog.hpp"

#include <google/protobuf/unknown_field_set.h>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/converters/builtin.hpp"

namespace ocellus::onnx_format {
namespace {

// The numbers of protobuf fields that may be newer than the ONNX schema that we build with.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

std::vector<std::string> newer_field(const google::protobuf::Message& proto, int number) {
  const google::protobuf::UnknownFieldSet& unknown = proto.GetReflection()->GetUnknownFields(proto);
  std::vector<std::string> values;
  for (int i = 0; i < unknown.field_count(); ++i) {
    const google::protobuf::UnknownField& field = unknown.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  // If the schema does define the field, protobuf has parsed it, so read it by reflection.
  const google::protobuf::FieldDescriptor* known = proto.GetDescriptor()->FindFieldByNumber(number);
  if (known == nullptr) return values;
  if (!known->is_repeated()) return {proto.GetReflection()->GetString(proto, known)};
  for (int i = 0; i < proto.GetReflection()->FieldSize(proto, known); ++i) {
    values.push_back(proto.GetReflection()->GetRepeatedMessage(proto, known, i).SerializeAsString());
  }
  return values;
}

std::string_view normalized_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::string qualified(std::string_view domain, const std::string& type) {
  return normalized_domain(domain).empty() ? type : message("{}.{}", domain, type);
}

std::string with_overload(const std::string& type, const google::protobuf::Message& proto, int field) {
  const std::vector<std::string> overloads = newer_field(proto, field);
  return message("{}:{}", type, overloads.empty() ? "" : overloads.back());
}

}  // namespace

std::string qualified_type(const onnx::NodeProto& node) { return qualified(node.domain(), node.op_type()); }

std::optional<std::int64_t> opset_of(const onnx::NodeProto& node, const Opsets& imports) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (normalized_domain(opset.domain()) == normalized_domain(node.domain())) return opset.version();
  }
  return std::nullopt;
}

Catalog::Catalog(const onnx::ModelProto& model, const OnnxConverters& extensions)
    : model_(model), extensions_(extensions) {
  for (const onnx::FunctionProto& proto : model.functions()) {
    Function function{&proto};
    for (const std::string& bytes : newer_field(proto, function_defaults_field)) {
      check(function.defaults.emplace_back().ParseFromString(bytes),
            "function '{}' has an attribute default that cannot be parsed", proto.name());
    }
    const std::string key =
        with_overload(qualified(proto.domain(), proto.name()), proto, function_overload_field);
    check(functions_.emplace(key, std::move(function)).second, "function '{}' is defined twice",
          proto.name());
  }
}

const OnnxConverter* Catalog::extension(const onnx::NodeProto& node) const {
  const auto found = extensions_.find(qualified_type(node));
  return found == extensions_.end() ? nullptr : &found->second;
}

const Function* Catalog::function(const onnx::NodeProto& node) const {
  const auto found = functions_.find(with_overload(qualified_type(node), node, node_overload_field));
  return found == functions_.end() ? nullptr : &found->second;
}

void Catalog::reject_missing_ops() const {
  std::map<std::string, std::size_t> missing;
  std::set<const Function*> called;
  for (std::vector pending{&model_.graph().node()}; !pending.empty();) {
    const NodeProtos& nodes = *pending.back();
    pending.pop_back();
    for (const onnx::NodeProto& node : nodes) {
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) pending.push_back(&attribute.g().node());
      }
      const std::string type = qualified_type(node);
      if (extension(node) != nullptr || find_builtin(type) != nullptr) continue;
      if (const Function* callee = function(node); callee == nullptr) {
        ++missing[type];
      } else if (called.insert(callee).second) {
        pending.push_back(&callee->proto->node());
      }
    }
  }
  std::string list;
  for (const auto& [type, count] : missing) {
    list += message("{}{} ({} node{})", list.empty() ? "" : ", ", type, count, count == 1 ? "" : "s");
  }
  if (!list.empty()) unsupported("unsupported ops: {}", list);
}

}  // namespace ocellus::onnx_format
