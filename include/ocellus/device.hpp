// The interface for adding a device. A device provides either a Kernel for each node that it computes, or an
// Engine for the whole model.
#pragma once

#include <atomic>

#include "ocellus/runtime/compiled_model.hpp"
#include "ocellus/runtime/infer_request.hpp"
#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

class Queue;  ///< Internal: a GPU's command queue.

/// A tensor's memory while a kernel runs. A row is the tensor's last axis.
struct View {
  std::byte* data = nullptr;
  /// The distance from one row to the next, in elements.
  std::int64_t pitch = 0;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

struct KernelArgs {
  std::span<const View> inputs;
  std::span<const View> outputs;
  /// Working memory: one block of Kernel::Traits::scratch_bytes for each thread, one after the other.
  std::byte* scratch = nullptr;
  int threads = 1;
};

/// A memory aliasing hint (unrelated to feature embeddings). It declares that a kernel only copies one tensor
/// to or from a part of another, as Concat and Slice do. The memory planner may then allocate the part inside
/// the whole, and the kernel skips the copy when it finds both at the same address.
struct Embedding {
  /// If true, input `part` is a part of output 0. If false, output `part` is a part of input 0.
  bool part_is_input = false;
  std::size_t part = 0;
  /// Where the part starts in the whole tensor, in elements.
  std::int64_t offset = 0;
  /// True if the part is a range of columns in every row, and false if it is one contiguous range.
  bool columns = false;
};

/// Computes one node for static shapes. Many threads may run a kernel at once.
class Kernel {
 public:
  struct Traits {
    std::string name;
    /// True if the kernel honours View::pitch, so that its tensors' rows need not be contiguous.
    bool takes_pitch = false;
    std::size_t scratch_bytes = 0;
    double flops = 0;
    std::vector<Embedding> embeddings;  ///< Aliasing hints for the memory planner.
    /// The indices of constant inputs that the kernel copied when it was created, and does not read in run().
    std::vector<std::size_t> absorbed_inputs;
  };

  virtual ~Kernel() = default;
  const Traits& traits() const { return traits_; }
  virtual void run(const KernelArgs& args) const = 0;

 protected:
  Traits traits_;
};

/// Lets the execution plans for different input shapes share the weights that a device has repacked.
class WeightCache {
 public:
  /// Returns the cached tensor, and calls `make` if there is none. `form` distinguishes different tensors
  /// that are derived from the same source.
  Tensor get(const Tensor& source, const std::string& form, const std::function<Tensor()>& make);
  /// Removes the entries that no kernel uses any more.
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

/// A compiled model that has no variables (state). Any thread may use it.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Sets each output's shape and writes the result to it. No output may share memory with an input.
  virtual void run(Tensors inputs, Tensors outputs, const RunOptions& options) const = 0;
};

/// How many inferences a device handles at a time.
struct Capacity {
  /// The number of inferences that the device computes at once.
  int parallel = 1;
  /// The number of inferences that must be in flight to keep the device busy.
  int in_flight = 1;
  /// True if the device uses more than the calling thread and host memory, as a GPU does. Callers then wait
  /// for it on dedicated threads, and pass state and images unconverted, for the device to fetch.
  bool offloads = false;
};

/// The base class of devices. With nothing overridden it is the REFERENCE device, which computes every node
/// with the op's reference implementation.
class Device {
 public:
  struct Traits {
    /// Whether configure() may be given options. Otherwise they are an error.
    bool takes_options = false;
    /// If true, make_engine() gets the model before its constants are folded, so quantised and half-precision
    /// weights are as the file has them.
    bool folds_constants = false;
    /// If true, make_engine() is called for each set of input shapes, when an inference first has them.
    bool needs_static_shapes = false;
  };

  virtual ~Device() = default;

  virtual Traits traits() const { return {}; }
  /// Returns a device that compiles with these settings, or null if this one does.
  virtual std::shared_ptr<const Device> configure(ComputePrecision /*precision*/,
                                                  const DeviceOptions& /*options*/) const {
    return nullptr;
  }

  /// The text that `ocellus devices` shows.
  virtual std::string description() const { return {}; }
  /// The device's capacity when each inference may use `threads` host threads.
  virtual Capacity capacity(int threads) const;

  /// A model is rejected if this returns false for any of its nodes.
  virtual bool supports(const Node& /*node*/) const { return true; }
  /// True if the device computes the node itself, with no fallback to the host. The HETERO device uses this
  /// to split a model between devices.
  virtual bool runs_natively(const Node& node) const { return supports(node); }
  /// Applies the graph rewrites that are valid for any shape. It is called once, on a private copy of the
  /// model.
  virtual void optimize(const Model& /*model*/) const {}
  /// Applies the graph rewrites for one set of static input shapes. They may introduce device-specific ops.
  virtual void lower(const Model& /*model*/) const {}
  /// Creates the kernel for a node whose shapes are all static. Return null to use the op's reference
  /// implementation.
  virtual std::unique_ptr<Kernel> make_kernel(const Node& /*node*/, WeightCache& /*weights*/) const {
    return nullptr;
  }

  /// Reserved for the built-in GPU, whose kernels work in its own memory.
  virtual std::shared_ptr<Queue> make_queue() const { return nullptr; }
  /// A device that runs whole models itself returns an engine, and make_kernel() is then never called. The
  /// model has no variables, and the device may modify it.
  virtual std::shared_ptr<const Engine> make_engine(const Model& /*model*/, int /*threads*/) const {
    return nullptr;
  }
};

/// Registers a device for the whole process: for every Core, and so for the elements too. Throws an Error if
/// the name is taken.
void register_device(std::string name, std::shared_ptr<const Device> device);

/// What the shared library libocellus-device-NAME.so exports, as `ocellus_device_library`.
struct DeviceLibrary {
  /// The ABI version. It is incremented at each change to the classes that a device derives from.
  static constexpr int current_version = 2;

  int version = current_version;
  /// Creates the device. It is called once per process.
  std::shared_ptr<const Device> (*make)() = nullptr;
  /// A library that has a family of devices, called NAME.MEMBER, sets these two instead of `make`. `members`
  /// lists those that this machine has. `make_member` throws an Error that says what to install for any
  /// other.
  std::vector<std::string> (*members)() = nullptr;
  std::shared_ptr<const Device> (*make_member)(const std::string& member) = nullptr;
};

}  // namespace ocellus

extern "C" OCELLUS_API const ocellus::DeviceLibrary ocellus_device_library;
