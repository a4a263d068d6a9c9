// Formatted messages and errors. Any argument with a to_string() in our namespace prints through it.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ocellus/runtime/error.hpp"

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

}  // namespace detail

template <class... Args>
std::string message(detail::Pattern<Args...> pattern, const Args&... args) {
  return fmt::format(pattern, detail::printable(args)...);
}

template <class... Args>
[[noreturn]] void fail(detail::Pattern<Args...> pattern, const Args&... args) {
  throw Error(message<Args...>(pattern, args...));
}

template <class... Args>
[[noreturn]] void unsupported(detail::Pattern<Args...> pattern, const Args&... args) {
  throw Unsupported(message<Args...>(pattern, args...));
}

template <class... Args>
void check(bool condition, detail::Pattern<Args...> pattern, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<Args...>(pattern, args...);
  }
}

/// Runs `work`. If it throws an Error, rethrows the same type with the text of `where()` as a prefix.
template <class Where, class Work>
decltype(auto) with_context(const Where& where, const Work& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    throw;
  } catch (const Unsupported& error) {
    unsupported("{}: {}", where(), error.what());
  } catch (const Error& error) {
    fail("{}: {}", where(), error.what());
  }
}

}  // namespace ocellus
