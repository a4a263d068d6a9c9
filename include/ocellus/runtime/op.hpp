// An op is a small struct with:
//
//   std::string_view name() const;
//   void fields(Fields& field);                          // if it has any: field("axis", axis);
//   std::vector<TensorInfo> infer(Infos inputs) const;   // checks the inputs, gives the outputs
//   void evaluate(Tensors inputs, Tensors outputs) const;
//
// evaluate() is the op's reference implementation. Its inputs have passed infer(). Its outputs have the
// inferred types and shapes, but their contents are undefined; it calls set_shape() on an output whose shape
// depends on the data. An op with bodies (subgraphs) takes a RunBody as a third argument.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>
#include <variant>
#include <vector>

#include "ocellus/runtime/tensor_info.hpp"

namespace OCELLUS_API ocellus {

class Model;

using Infos = std::span<const TensorInfo>;  ///< The types, shapes and any known values of several tensors.
using Tensors = std::span<const Tensor>;
/// A subgraph of an op. It must not change once the op holds it.
using Body = std::shared_ptr<const Model>;
/// Runs the op's nth body, counted in the order of its fields. The caller owns the results.
using RunBody = std::function<std::vector<Tensor>(std::size_t body, Tensors inputs)>;

/// Visits an op's fields by name. Comparison, printing and Op::bodies() are all built on it.
class Fields {
 public:
  using Pointer = std::variant<bool*, std::int64_t*, float*, std::string*, std::vector<std::int64_t>*,
                               std::vector<float>*, ElementType*, PartialShape*, Tensor*, Body*>;

  explicit Fields(std::function<void(std::string_view, Pointer)> visit) : visit_(std::move(visit)) {}

  /// Enums other than ElementType are visited as integers.
  template <class T>
  void operator()(std::string_view name, T& field) {
    if constexpr (std::is_enum_v<T> && !std::is_same_v<T, ElementType>) {
      auto number = static_cast<std::int64_t>(field);
      visit_(name, &number);
      field = static_cast<T>(number);
    } else {
      visit_(name, &field);
    }
  }

 private:
  std::function<void(std::string_view, Pointer)> visit_;
};

template <class T>
concept OpStruct = requires(const T& op, Infos inputs) {
  { op.name() } -> std::convertible_to<std::string_view>;
  { op.infer(inputs) } -> std::same_as<std::vector<TensorInfo>>;
} && !requires { typename T::Erased; };

/// An op that only rearranges elements declares `static constexpr std::size_t moved_inputs`: how many of its
/// first inputs are data. Shape inference then propagates partly known values through it. Use this value if
/// all its inputs are data.
inline constexpr std::size_t all_inputs = std::numeric_limits<std::size_t>::max();

/// A type-erased, immutable op.
class Op {
 public:
  struct Erased {
    virtual ~Erased() = default;
    virtual const std::type_info& type() const = 0;
    virtual std::string_view name() const = 0;
    virtual std::size_t moved_inputs() const = 0;
    /// Visits the fields of a copy, and returns that copy.
    virtual std::shared_ptr<const Erased> edited(Fields& fields) const = 0;
    virtual std::vector<TensorInfo> infer(Infos inputs) const = 0;
    virtual void evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const = 0;
  };

  template <OpStruct T>
  Op(T op) : self_(std::make_shared<Holder<T>>(std::move(op))) {}

  std::string_view name() const { return self_->name(); }
  /// Returns the op's struct, or null if the op is not a `T`.
  template <class T>
  const T* as() const {
    return self_->type() == typeid(T) ? &static_cast<const Holder<T>&>(*self_).op : nullptr;
  }

  /// Infers the outputs' types and shapes, and the values of small outputs where the inputs determine them.
  std::vector<TensorInfo> infer(Infos inputs) const;
  /// Runs the reference implementation, into outputs that already have the inferred types and shapes. Bodies
  /// use their reference implementations too, unless `run_body` is given.
  void evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body = {}) const;
  /// Infers, allocates and evaluates.
  std::vector<Tensor> run(Tensors inputs, const RunBody& run_body = {}) const;

  std::vector<Body> bodies() const;
  /// Returns a copy whose fields have been visited by `fields`, which may change them.
  Op edited(Fields fields) const { return Op(self_->edited(fields)); }
  bool operator==(const Op& other) const;

 private:
  template <class T>
  struct Holder;
  explicit Op(std::shared_ptr<const Erased> self) : self_(std::move(self)) {}

  std::shared_ptr<const Erased> self_;
};

/// For example: Softmax(axis=1).
std::string to_string(const Op& op);

/// For use in infer(): throws unless the number of inputs is in range.
void expect_inputs(Infos inputs, std::size_t least, std::size_t most);
inline void expect_inputs(Infos inputs, std::size_t count) { expect_inputs(inputs, count, count); }

template <class T>
struct Op::Holder final : Erased {
  explicit Holder(T value) : op(std::move(value)) {}

  const std::type_info& type() const override { return typeid(T); }
  std::string_view name() const override { return op.name(); }
  std::size_t moved_inputs() const override {
    if constexpr (requires { T::moved_inputs; }) return T::moved_inputs;
    return 0;
  }
  std::shared_ptr<const Erased> edited([[maybe_unused]] Fields& fields) const override {
    auto copy = std::make_shared<Holder>(op);
    if constexpr (requires { copy->op.fields(fields); }) copy->op.fields(fields);
    return copy;
  }
  std::vector<TensorInfo> infer(Infos inputs) const override { return op.infer(inputs); }
  void evaluate(Tensors inputs, Tensors outputs, [[maybe_unused]] const RunBody& run_body) const override {
    if constexpr (requires { op.evaluate(inputs, outputs, run_body); }) {
      op.evaluate(inputs, outputs, run_body);
    } else {
      op.evaluate(inputs, outputs);
    }
  }

  T op;
};

}  // namespace ocellus
