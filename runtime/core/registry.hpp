// A process-wide cache of objects that are expensive to create, shared by key.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

namespace erased {  // The type-erased implementation of the template below.
std::shared_ptr<void> find_or_make(const std::string& key,
                                   const std::function<std::shared_ptr<void>()>& make);
}

/// Returns the T with this key, and calls `make` if there is none. The object lives for as long as a caller
/// holds it. While `make` runs, only callers with the same key wait. If it throws, the next caller tries
/// again.
template <class T, class Make>
std::shared_ptr<T> find_or_make(const std::string& key, const Make& make) {
  return std::static_pointer_cast<T>(erased::find_or_make(typeid(T).name() + key, make));
}

}  // namespace ocellus
