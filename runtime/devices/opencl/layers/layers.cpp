#include "runtime/devices/opencl/layers/layers.hpp"

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus::opencl {
namespace {

class FunctionLayer final : public QueuedKernel {
 public:
  FunctionLayer(Traits traits, Enqueue enqueue) : enqueue_(std::move(enqueue)) {
    traits_ = std::move(traits);
    traits_.name.insert(0, "gpu ");
  }

  void enqueue(Queue& queue, Locations inputs, Locations outputs) const override {
    enqueue_(static_cast<CommandQueue&>(queue), inputs, outputs);
  }

 private:
  Enqueue enqueue_;
};

}  // namespace

Layer make_layer(Kernel::Traits traits, Enqueue enqueue) {
  return std::make_unique<FunctionLayer>(std::move(traits), std::move(enqueue));
}

Location LayerSpec::packed(const Tensor& source, const std::string& form,
                           const std::function<Tensor()>& pack) const {
  const std::shared_ptr<const DeviceStorage> shared = device_storage_of(cache.get(source, form, [&] {
    const Tensor values = pack();
    return tensor_at(context.upload(values), values.type(), values.shape());
  }));
  // The Location shares ownership with `shared`, because the cache uses its reference count to tell whether
  // the entry is in use.
  return {{shared, static_cast<const BufferStorage&>(*shared).location.buffer.get()}};
}

std::vector<std::size_t> LayerSpec::constants_from(std::size_t first) const {
  std::vector<std::size_t> constants;
  for (std::size_t i = first; i < node.inputs().size(); ++i) {
    if (value_of(node.input(i))) constants.push_back(i);
  }
  return constants;
}

int narrow(std::int64_t value) {
  if (!std::in_range<int>(value)) unsupported("a size of {} is too large for the GPU", value);
  return static_cast<int>(value);
}

Shape strides_at(const Shape& shape, std::int64_t pitch, std::size_t rank) {
  Shape strides(rank);
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[rank - shape.size() + axis] = shape[axis] == 1 ? 0 : step;
    step *= axis + 1 == shape.size() ? pitch : shape[axis];
  }
  return strides;
}

Shape dense_strides(const Shape& shape, std::size_t rank) {
  return strides_at(shape, shape.empty() ? 1 : shape.back(), rank);
}

bool fits_loop_nest(const Shape& shape) {
  return std::ssize(shape) - std::ranges::count(shape, 1) <= max_axes;
}

LoopNest make_loop_nest(const Shape& shape, std::initializer_list<Shape> strides) {
  LoopNest loops{.count = narrow(element_count(shape)), .sizes = {1}};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const int last = loops.rank - 1;
    bool joins = last >= 0;
    for (std::size_t i = 0; joins && i < strides.size(); ++i)
      joins = strides.begin()[i][axis] == std::int64_t{loops.tensors[i].strides[last]} * loops.sizes[last];
    if (joins) {
      loops.sizes[last] *= narrow(shape[axis]);
      continue;
    }
    for (std::size_t i = 0; i < strides.size(); ++i)
      loops.tensors[i].strides[loops.rank] = narrow(strides.begin()[i][axis]);
    loops.sizes[loops.rank++] = narrow(shape[axis]);
  }
  return loops;
}

Shape read_integers(CommandQueue& queue, const Location& location, const TensorInfo& input) {
  queue.finish();
  return tensor_at(location, input.type, input.shape.to_shape()).to_vector<std::int64_t>();
}

}  // namespace ocellus::opencl
