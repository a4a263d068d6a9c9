// Things that are costly to make, shared by all in the process who ask for the same one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

namespace erased {
std::shared_ptr<void> find_or_make(const std::string& key,
                                   const std::function<std::shared_ptr<void>()>& make);
}

/// The T of that key, which lives for as long as someone holds it. While it is made, only those who ask for
/// the same key wait. If making it throws, the next to ask tries again.
template <class T, class Make>
std::shared_ptr<T> find_or_make(const std::string& key, const Make& make) {
  return std::static_pointer_cast<T>(erased::find_or_make(typeid(T).name() + key, make));
}

}  // namespace ocellus
