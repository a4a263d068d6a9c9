// Formatted messages and errors. Any argument with a to_string() in our namespace prints through it.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/core/error_origin.hpp"

namespace ocellus {

std::string to_string(const std::vector<std::int64_t>& shape);

namespace detail {

template <class T>
decltype(auto) printable(const T& value) {
  // A number or a string would also convert implicitly to a Dimension or a Layout, and print as that.
  constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>;
  if constexpr (!is_plain && requires { to_string(value); }) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <class... Args>
using Pattern = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

/// A format string, checked at compile time, with the place where it is written.
template <class... Args>
struct PatternAt {
  template <class Text>
  consteval PatternAt(const Text& text, const char* file = __builtin_FILE(),
                      const char* function = __builtin_FUNCTION(), int line = __builtin_LINE())
      : text(text), where{file, function, line} {}

  Pattern<Args...> text;
  SourceLocation where;
};

/// Keeps the pattern out of template argument deduction.
template <class... Args>
using LocatedPattern = std::type_identity_t<PatternAt<Args...>>;

/// Rethrows the current exception as the same public type, with a new text; `fallback` completes its origin.
template <class Text>
[[noreturn]] void rethrow_as(const Text& text, const ErrorOrigin& fallback) {
  try {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Unsupported& error) {
    throw WithOrigin<Unsupported>(text(error), origin_of(error, fallback));
  } catch (const Error& error) {
    throw WithOrigin<Error>(text(error), origin_of(error, fallback));
  }
}

}  // namespace detail

template <class... Args>
std::string message(detail::Pattern<Args...> pattern, const Args&... args) {
  return fmt::format(pattern, detail::printable(args)...);
}

/// Throws an Error of a kind that decides its code on a GStreamer bus.
template <class... Args>
[[noreturn]] void fail_as(ErrorKind kind, detail::LocatedPattern<Args...> pattern, const Args&... args) {
  throw WithOrigin<Error>(message<Args...>(pattern.text, args...), {kind, pattern.where});
}

template <class... Args>
[[noreturn]] void fail(detail::LocatedPattern<Args...> pattern, const Args&... args) {
  fail_as<Args...>(ErrorKind::unspecified, pattern, args...);
}

template <class... Args>
[[noreturn]] void unsupported(detail::LocatedPattern<Args...> pattern, const Args&... args) {
  throw WithOrigin<Unsupported>(message<Args...>(pattern.text, args...), {.where = pattern.where});
}

template <class... Args>
void check(bool condition, detail::LocatedPattern<Args...> pattern, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<Args...>(pattern, args...);
  }
}

/// Runs `work`, and puts the text that `context()` returns in front of the message of any Error from it.
template <class Context, class Work>
decltype(auto) with_context(const Context& context, const Work& work,
                            SourceLocation where = SourceLocation::current()) {
  try {
    return work();
  } catch (const Error&) {
    detail::rethrow_as([&](const Error& error) { return message("{}: {}", context(), error.what()); },
                       {.where = where});
  }
}

/// Runs `work`, and gives this kind to any Error from it that has none.
template <class Work>
decltype(auto) with_error_kind(ErrorKind kind, const Work& work,
                               SourceLocation where = SourceLocation::current()) {
  try {
    return work();
  } catch (const Error&) {
    detail::rethrow_as([](const Error& error) { return error.what(); }, {kind, where});
  }
}

}  // namespace ocellus
