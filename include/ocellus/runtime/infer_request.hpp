// Running inference on a compiled model, synchronously or asynchronously.
#pragma once

#include <chrono>
#include <exception>

#include "ocellus/runtime/host_array.hpp"
#include "ocellus/runtime/node.hpp"

namespace OCELLUS_API ocellus {

struct Executable;  // Internal: what a CompiledModel shares with its requests.

struct ProfileEntry {
  std::string node;
  std::string op;
  /// The kernel's name, or "reference" when the device had no kernel of its own.
  std::string kernel;
  double milliseconds = 0;
  /// The number of floating-point operations in a naive implementation of the op. It is 0 for ops that mostly
  /// move data.
  double flops = 0;
};

/// An input or output of a compiled model, by port or by tensor name.
using PortRef = std::variant<Port, std::string>;

/// Runs one inference at a time, and holds its tensors and state. Only cancel() is thread-safe.
class InferRequest {
 public:
  /// `error` is null on success. The callback runs on a worker thread, and may start the request again.
  using Callback = std::function<void(std::exception_ptr error)>;

  explicit InferRequest(std::shared_ptr<const Executable> executable);
  InferRequest(InferRequest&&) noexcept = default;
  InferRequest& operator=(InferRequest&&) noexcept;
  /// Cancels a running inference and waits for it.
  ~InferRequest();

  const Ports& inputs() const;
  const Ports& outputs() const;

  /// These return the request's own tensors, unless others have been set. An output tensor is overwritten by
  /// each later inference.
  Tensor input_tensor(std::size_t index = 0) const;
  Tensor output_tensor(std::size_t index = 0) const;
  Tensor tensor(const PortRef& port) const;
  /// These do not copy the tensor: each inference reads or writes it in place.
  void set_input_tensor(std::size_t index, Tensor tensor);
  void set_output_tensor(std::size_t index, Tensor tensor);
  void set_tensor(const PortRef& port, Tensor tensor);
  /// Sets a batch as one tensor for each sample. The input's layout must have an N axis.
  void set_tensors(const PortRef& input, std::vector<Tensor> samples);
  /// Takes an array of any type and strides. A scalar fits a port of shape {} or {1}.
  void set_input(const PortRef& input, const HostArray& array, Sharing sharing = Sharing::copy);

  void infer();
  /// Sets the first `inputs.size()` inputs, runs the inference, and returns the output tensors.
  std::vector<Tensor> infer(const std::vector<Tensor>& inputs);
  std::map<Port, Tensor> infer(const std::map<Port, Tensor>& inputs);

  void set_callback(Callback callback);
  void start_async();
  /// Blocks until the inference and its callback have finished, and rethrows the inference's error.
  void wait();
  /// As wait(), but returns false if the time runs out.
  bool wait_for(std::chrono::milliseconds timeout);
  /// Stops a running inference before its next kernel. It fails with Cancelled, and the variables keep their
  /// values.
  void cancel();

  /// The ids of the model's variables: the state that it keeps from one inference to the next.
  const std::vector<std::string>& variables() const;
  /// Returns a copy of a variable's value. Before the first inference, that is its initial value, computed
  /// from the current inputs.
  Tensor state(std::string_view variable);
  void set_state(std::string_view variable, const Tensor& value);
  void reset_state(std::string_view variable);
  void reset_state();

  /// The time of each kernel in the last inference, if the model was compiled with `profile`.
  const std::vector<ProfileEntry>& profile() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace ocellus
