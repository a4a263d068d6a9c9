// For adding a device. It gives a Kernel for each node that it computes, or an Engine for the whole model.
#pragma once

#include <atomic>

#include "ocellus/runtime/infer_request.hpp"
#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

class Queue;

/// Where a tensor is while a plan runs. A row is its last axis.
struct View {
  std::byte* data = nullptr;
  /// Elements from one row to the next.
  std::int64_t pitch = 0;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

struct KernelArgs {
  std::span<const View> inputs;
  std::span<const View> outputs;
  /// Kernel::scratch_bytes for each of the threads, one block after the other.
  std::byte* scratch = nullptr;
  int threads = 1;
};

/// Says that a kernel merely copies one tensor to or from a part of another. The planner may then put the
/// part in that very place, and the kernel, finding the two at one address, has nothing to do.
struct Embedding {
  /// The part is input `part` within output 0, or else output `part` within input 0.
  bool part_is_input = false;
  std::size_t part = 0;
  /// In elements.
  std::int64_t offset = 0;
  /// Whether the part is some columns of each row, rather than one run of elements.
  bool columns = false;
};

/// One node's work, for static shapes. Many threads may run it at once.
class Kernel {
 public:
  struct Traits {
    std::string name;
    /// Whether it takes tensors whose rows are not adjacent.
    bool takes_pitch = false;
    std::size_t scratch_bytes = 0;
    double flops = 0;
    std::vector<Embedding> embeddings;
    /// Constant inputs that it took in when it was made, and does not read as it runs.
    std::vector<std::size_t> absorbed_inputs;
  };

  virtual ~Kernel() = default;
  const Traits& traits() const { return traits_; }
  virtual void run(const KernelArgs& args) const = 0;

 protected:
  Traits traits_;
};

/// Lets the plans for different shapes share weights that a device has rearranged.
class WeightCache {
 public:
  /// `form` tells apart the things that are made from one source.
  Tensor get(const Tensor& source, const std::string& form, const std::function<Tensor()>& make);
  /// Forgets what no kernel uses any more.
  void prune();

 private:
  struct Entry {
    Tensor source;
    std::shared_ptr<const Tensor> made;
  };
  std::map<std::pair<const std::byte*, std::string>, Entry> entries_;
};

struct RunOptions {
  int threads = 1;
  const std::atomic<bool>* cancelled = nullptr;
  std::vector<ProfileEntry>* profile = nullptr;

  void check_cancelled() const;
};

/// A model without variables, made ready to run. Any thread may use it.
class Engine {
 public:
  virtual ~Engine() = default;
  /// The outputs take the results' shapes. None may share memory with an input.
  virtual void run(Tensors inputs, Tensors outputs, const RunOptions& options) const = 0;
};

/// How much work a device takes on at a time.
struct Capacity {
  /// The inferences that it computes at once.
  int parallel = 1;
  /// The inferences that must be under way to keep it busy.
  int in_flight = 1;
  /// Whether it is more than the calling thread and the host's memory. Its callers then get threads of their
  /// own to wait on, and leave state and pictures for it to fetch.
  bool offloads = false;
};

/// As it stands, this is the REFERENCE device: it leaves every node to the reference maths.
class Device {
 public:
  virtual ~Device() = default;

  /// For `ocellus devices`.
  virtual std::string description() const { return {}; }
  /// When each inference may use this many of the host's threads.
  virtual Capacity capacity(int threads) const;

  /// A model with a node that is not supported is refused.
  virtual bool supports(const Node& /*node*/) const { return true; }
  /// Whether the device computes the node itself, and does not hand it back to the host. HETERO goes by this.
  virtual bool runs_natively(const Node& node) const { return supports(node); }
  /// Rewrites that hold for any shape. They are made once, on a private copy of the model.
  virtual void optimize(const Model& /*model*/) const {}
  /// Rewrites for the shapes of one plan. They may bring in ops of the device's own.
  virtual void lower(const Model& /*model*/) const {}
  /// For a node whose shapes are all static. Null leaves it to the reference maths.
  virtual std::unique_ptr<Kernel> make_kernel(const Node& /*node*/, WeightCache& /*weights*/) const {
    return nullptr;
  }

  /// Reserved for the built-in GPU, whose kernels work in its own memory.
  virtual std::shared_ptr<Queue> make_queue() const { return nullptr; }
  /// A device that runs whole models in its own way gives an engine, and is asked for no kernels. The model
  /// has no variables, and is the device's to change.
  virtual std::shared_ptr<const Engine> make_engine(const Model& /*model*/, int /*threads*/) const {
    return nullptr;
  }
};

/// Gives every Core in the process the device, and so the elements too. A name that is taken is an error.
void register_device(std::string name, std::shared_ptr<const Device> device);

/// What the shared library libocellus-device-NAME.so exports, as `ocellus_device_library`.
struct DeviceLibrary {
  /// It rises with each change to the classes that a device derives from.
  static constexpr int current_version = 1;

  int version = current_version;
  /// Called once for the process.
  std::shared_ptr<const Device> (*make)() = nullptr;
};

}  // namespace ocellus

extern "C" OCELLUS_API const ocellus::DeviceLibrary ocellus_device_library;
