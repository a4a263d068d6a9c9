// What kind of failure an exception reports and where it was raised. Elements turn the two into the code and
// the debug text of a GStreamer error.
#pragma once

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "ocellus/runtime/error.hpp"

namespace ocellus {

/// Like std::source_location, but without the signatures of templates, which would bloat the libraries.
struct SourceLocation {
  const char* file = "";
  const char* function = "";
  int line = 0;

  static constexpr SourceLocation current(const char* file = __builtin_FILE(),
                                          const char* function = __builtin_FUNCTION(),
                                          int line = __builtin_LINE()) {
    return {file, function, line};
  }
};

enum class ErrorKind : std::uint8_t {
  unspecified,
  not_found,
  not_permitted,
  no_space,
  read,
  write,
  /// A property has a wrong value.
  settings,
  /// A model, its card or its labels cannot be loaded, or do not suit the element.
  model,
  /// The stream's caps or memory cannot be handled.
  format,
};

/// The kind for an errno value, or `otherwise` if the value has no kind of its own.
constexpr ErrorKind kind_of_errno(int number, ErrorKind otherwise) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return ErrorKind::not_found;
    case EACCES:
    case EPERM:
    case EROFS: return ErrorKind::not_permitted;
    case ENOSPC:
    case EDQUOT: return ErrorKind::no_space;
    default: return otherwise;
  }
}

struct ErrorOrigin {
  ErrorKind kind = ErrorKind::unspecified;
  SourceLocation where;
};

/// One of the public exception types, with its origin attached.
template <class Exception>
struct WithOrigin final : Exception, ErrorOrigin {
  WithOrigin(const std::string& text, const ErrorOrigin& origin) : Exception(text), ErrorOrigin(origin) {}
};

/// The exception's origin, with `fallback` filling in what it does not carry.
inline ErrorOrigin origin_of(const std::exception& error, ErrorOrigin fallback) {
  if (const auto* origin = dynamic_cast<const ErrorOrigin*>(&error)) {
    return {origin->kind != ErrorKind::unspecified ? origin->kind : fallback.kind, origin->where};
  }
  if (const auto* system = dynamic_cast<const std::system_error*>(&error)) {
    fallback.kind = kind_of_errno(system->code().value(), fallback.kind);
  }
  return fallback;
}

}  // namespace ocellus
