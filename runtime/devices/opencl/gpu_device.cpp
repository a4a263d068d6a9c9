#include "runtime/devices/opencl/gpu_device.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/passes/constant_folding.hpp"
#include "runtime/passes/image_fusion.hpp"
#include "runtime/passes/simplify.hpp"

namespace ocellus::opencl {
namespace {

constexpr std::array factories{&movement_factory, &elementwise_factory, &convolution_factory, &matmul_factory,
                               &window_factory,   &reduction_factory,   &recurrent_factory,   &image_factory};

/// Nodes may share a control-flow body, so `seen` ensures that each body is checked only once.
bool has_kernels_for(const Node& node, std::set<Body>& seen) {
  // These need no kernel. ShapeOf is evaluated when the execution plan is built.
  if (node.inputs().empty() || node.is<op::Result>() || node.type_name() == "ShapeOf") return true;
  const std::vector<Body> bodies = node.op().bodies();
  if (bodies.empty())
    return std::ranges::any_of(factories,
                               [&](const LayerFactory* factory) { return factory->supports(node); });
  return std::ranges::all_of(bodies, [&](const Body& body) {
    return !seen.insert(body).second || std::ranges::all_of(body->ordered_nodes(), [&](const NodePtr& inner) {
      return has_kernels_for(*inner, seen);
    });
  });
}

const GpuDevice& as_gpu(const Device& device) {
  const auto* gpu = dynamic_cast<const GpuDevice*>(&device);
  check(gpu != nullptr, "expected an OpenCL device, such as Core::device(\"GPU\")");
  return *gpu;
}

}  // namespace

GpuDevice::GpuDevice(cl_context shared, Precision precision)
    : id_(list_from<cl_device_id>(clGetContextInfo, shared, CL_CONTEXT_DEVICES).at(0)),
      half_precision_(precision == Precision::f16 ||
                      (precision == Precision::automatic && has_extension(id_, "cl_khr_fp16"))) {
  lazy_->context = std::make_shared<Context>(id_, shared);
}

std::shared_ptr<Context> GpuDevice::context() const {
  const std::scoped_lock lock(lazy_->mutex);
  if (!lazy_->context) lazy_->context = std::make_shared<Context>(id_, nullptr);
  return lazy_->context;
}

std::shared_ptr<const Device> GpuDevice::configure(ComputePrecision precision,
                                                   const DeviceOptions& /*options*/) const {
  if (precision != ComputePrecision::f16 || !has_extension(id_, "cl_khr_fp16")) return nullptr;
  auto variant = std::make_shared<GpuDevice>(*this);
  variant->half_precision_ = true;
  return variant;
}

std::string GpuDevice::description() const {
  return message("{} (OpenCL driver {}, {})", device_text(id_, CL_DEVICE_NAME),
                 device_text(id_, CL_DRIVER_VERSION),
                 has_extension(id_, "cl_khr_fp16") ? "f32 or f16" : "f32");
}

Capacity GpuDevice::capacity(int /*threads*/) const {
  // One request's data is transferred while another request is computed.
  return {.parallel = 1, .in_flight = 2, .offloads = true};
}

bool GpuDevice::runs_natively(const Node& node) const {
  std::set<Body> seen;
  return has_kernels_for(node, seen);
}

void GpuDevice::optimize(const Model& model) const {
  fuse_image_to_tensor(model);
  simplify(model);
}

// Channels-last data suits a GPU as it does SIMD registers, so most passes are shared with the CPU.
void GpuDevice::lower(const Model& model) const {
  simplify(model);
  lowering::fold_space_to_depth(model);
  lowering::use_channels_last(model);
  lowering::lower_quantization(model);
  fold_constants(model);
  lowering::fuse_epilogues(model);
  limit_epilogues(model);
}

std::unique_ptr<Kernel> GpuDevice::make_kernel(const Node& node, WeightCache& weights) const {
  if (!lowering::has_elements(node)) return nullptr;
  const auto factory =
      std::ranges::find_if(factories, [&](const LayerFactory* one) { return one->supports(node); });
  return factory != factories.end() ? (*factory)->make({node, *context(), weights, half_precision_})
                                    : nullptr;
}

std::shared_ptr<Queue> GpuDevice::make_queue() const { return std::make_shared<CommandQueue>(context()); }

std::shared_ptr<const Device> make_device(cl_context context, Precision precision) {
  return std::make_shared<GpuDevice>(context, precision);
}

cl_context context_of(const Device& gpu) { return as_gpu(gpu).context()->get(); }

Tensor wrap(const Device& gpu, cl_mem buffer, ElementType type, const Shape& shape) {
  const std::shared_ptr<Context> context = as_gpu(gpu).context();
  check(list_from<cl_context>(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT).at(0) == context->get(),
        "the buffer belongs to another OpenCL context than the device");
  check(list_from<cl_mem_object_type>(clGetMemObjectInfo, buffer, CL_MEM_TYPE).at(0) == CL_MEM_OBJECT_BUFFER,
        "expected an OpenCL buffer, found an image");
  const std::size_t bytes = list_from<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE).at(0);
  check(byte_size(type, shape) <= std::min<std::size_t>(bytes, INT32_MAX),
        "a tensor of {}{} does not fit a buffer of {} bytes, or is over 2 GiB", type, shape, bytes);
  expect_success(clRetainMemObject(buffer), "clRetainMemObject");
  return tensor_at(
      {std::make_shared<Memory>(context, OwnedMemory(buffer), bytes, Memory::Origin::application)}, type,
      shape);
}

}  // namespace ocellus::opencl
