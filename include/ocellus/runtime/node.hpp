// The nodes of a graph, and the ports that connect them.
#pragma once

#include <map>
#include <set>

#include "ocellus/runtime/layout.hpp"
#include "ocellus/runtime/op.hpp"

namespace OCELLUS_API ocellus {

class Node;
using NodePtr = std::shared_ptr<Node>;
/// Key-value metadata of a model or a tensor. Nested keys are joined with `/`, as in model_info/labels.
using RuntimeInfo = std::map<std::string, std::string, std::less<>>;

/// Describes a tensor of the graph: its inferred type and shape, its names, its layout and its metadata.
struct Descriptor {
  TensorInfo info;
  std::set<std::string, std::less<>> names;
  Layout layout;
  RuntimeInfo runtime_info;
};

/// One output of a node. It keeps the node alive.
class Port {
 public:
  Port() = default;
  Port(NodePtr node, std::size_t index);
  /// Refers to the output of a node that has exactly one.
  Port(NodePtr node);

  explicit operator bool() const { return node_ != nullptr; }
  const NodePtr& node() const { return node_; }
  std::size_t index() const { return index_; }

  Descriptor& descriptor() const;
  const TensorInfo& info() const { return descriptor().info; }
  ElementType type() const { return info().type; }
  PartialShape shape() const { return info().shape; }
  const Layout& layout() const { return descriptor().layout; }
  void set_layout(Layout layout) const;
  void add_name(std::string name) const { descriptor().names.insert(std::move(name)); }
  /// For a Result's output, the names of the tensor that feeds it match too.
  bool has_name(std::string_view name) const;
  /// One of the tensor's names, or the node's name if the tensor has none.
  std::string any_name() const;

  auto operator<=>(const Port&) const = default;

 private:
  friend class Node;
  NodePtr node_;
  std::size_t index_ = 0;
};

using Ports = std::vector<Port>;

/// An op applied to inputs. Its outputs' types and shapes are inferred when it is created. After an edit they
/// are stale until infer() or Model::validate() is called.
class Node : public std::enable_shared_from_this<Node> {
 public:
  /// Use make_node().
  Node(Op op, Ports inputs, std::string name);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const Op& op() const { return op_; }
  std::string_view type_name() const { return op_.name(); }
  template <class T>
  const T* as() const {
    return op_.as<T>();
  }
  template <class T>
  bool is() const {
    return as<T>() != nullptr;
  }
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  /// The source of each input.
  const Ports& inputs() const { return inputs_; }
  const Port& input(std::size_t index) const;
  std::size_t output_count() const { return outputs_.size(); }
  Port output(std::size_t index = 0) { return {shared_from_this(), index}; }
  Ports outputs();
  const TensorInfo& output_info(std::size_t index = 0) const { return outputs_.at(index).info; }

  void set_op(Op op) { op_ = std::move(op); }
  void set_input(std::size_t index, Port source);
  void infer();
  /// Returns a copy that is connected to other inputs, with the same names and runtime info.
  NodePtr clone(Ports inputs) const;
  /// Runs the op's reference implementation, and writes to the caller's tensors.
  void evaluate(Tensors inputs, Tensors outputs) const;

 private:
  friend class Port;
  Op op_;
  Ports inputs_;
  std::string name_;
  std::vector<Descriptor> outputs_;
};

NodePtr make_node(Op op, Ports inputs = {}, std::string name = {});

/// Names a node for error messages, for example: Add 'sum'.
std::string describe(const Node& node);
/// For example: Add 'sum' (f32{2}, f32{1}) -> f32{2}.
std::string to_string(const Node& node);

}  // namespace ocellus
