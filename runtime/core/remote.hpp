// Tensors whose elements may be somewhere other than the host's memory, such as a GPU's.
#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace ocellus {

/// Elements that are not in the host's memory, but can be fetched into it.
class Remote {
 public:
  virtual ~Remote() = default;
  virtual void read(std::byte* target, std::size_t bytes) const = 0;
  /// Names memory that belongs to the application, which may rewrite it. Any other never changes.
  virtual std::string_view memory_type() const { return {}; }
  /// Whether the elements can be relied on only until the inference ends, so that a copy must fetch them.
  virtual bool is_borrowed() const { return !memory_type().empty(); }
};

/// A tensor that a device may leave its results in without sending them to the host. Its elements are fetched
/// when they are first asked for, so only one thread at a time may use it. A copy from one such tensor to
/// another shares them where they are, unless they are borrowed.
Tensor roaming_tensor(ElementType type, const Shape& shape = {0}, std::shared_ptr<const Remote> remote = {});
bool roams(const Tensor& tensor);
/// Null while the elements are in the host's memory.
const std::shared_ptr<const Remote>& remote_of(const Tensor& tensor);
/// Replaces the elements of a tensor that roams. Null leaves them with no particular values.
void set_remote(const Tensor& tensor, std::shared_ptr<const Remote> remote);

}  // namespace ocellus
