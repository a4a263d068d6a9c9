#pragma once

#include <chrono>
#include <exception>

#include "ocellus/runtime/host_array.hpp"
#include "ocellus/runtime/node.hpp"

namespace OCELLUS_API ocellus {

struct Executable;

struct ProfileEntry {
  std::string node;
  std::string op;
  /// "reference" when the device had no kernel of its own.
  std::string kernel;
  double milliseconds = 0;
  /// The floating-point operations of the op's plain definition; 0 for ops that mostly move data.
  double flops = 0;
};

/// An input or output of a compiled model, by port or by tensor name.
using PortRef = std::variant<Port, std::string>;

/// One inference at a time, with its tensors and state. Not for several threads at once, except for cancel().
class InferRequest {
 public:
  /// Gets null on success. It runs on a worker thread, and may start the request again.
  using Callback = std::function<void(std::exception_ptr error)>;

  explicit InferRequest(std::shared_ptr<const Executable> executable);
  InferRequest(InferRequest&&) noexcept = default;
  InferRequest& operator=(InferRequest&&) noexcept;
  /// Cancels a running inference and waits for it.
  ~InferRequest();

  const Ports& inputs() const;
  const Ports& outputs() const;

  /// The request's own tensors, until others are set. An output's handle shows every later result.
  Tensor input_tensor(std::size_t index = 0) const;
  Tensor output_tensor(std::size_t index = 0) const;
  Tensor tensor(const PortRef& port) const;
  /// The tensor is shared, and read or written anew by each inference.
  void set_input_tensor(std::size_t index, Tensor tensor);
  void set_output_tensor(std::size_t index, Tensor tensor);
  void set_tensor(const PortRef& port, Tensor tensor);
  /// Gives a batch as one tensor for each sample. The input's layout must name N.
  void set_tensors(const PortRef& input, std::vector<Tensor> samples);
  /// Takes an array of any type and strides. A scalar fits a port of shape {} or {1}.
  void set_input(const PortRef& input, const HostArray& array, Sharing sharing = Sharing::copy);

  void infer();
  /// Sets the first inputs, runs, and gives the output tensors.
  std::vector<Tensor> infer(const std::vector<Tensor>& inputs);
  std::map<Port, Tensor> infer(const std::map<Port, Tensor>& inputs);

  void set_callback(Callback callback);
  void start_async();
  /// Returns after the inference and its callback, and throws the inference's error.
  void wait();
  /// As wait(), but returns false if the time runs out.
  bool wait_for(std::chrono::milliseconds timeout);
  /// A running inference stops at its next step, with the error Cancelled and its state as it was.
  void cancel();

  /// The ids of the model's variables.
  const std::vector<std::string>& variables() const;
  /// A copy of a variable's value. Before an inference, that is its initialiser's on the current inputs.
  Tensor state(std::string_view variable);
  void set_state(std::string_view variable, const Tensor& value);
  void reset_state(std::string_view variable);
  void reset_state();

  /// The steps of the last inference, if the model was compiled with `profile`.
  const std::vector<ProfileEntry>& profile() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace ocellus
