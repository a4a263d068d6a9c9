#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Carries an exception from the application's own code back to the application. It is not an Error, since
/// those are replaced whenever context is added to their text.
struct ApplicationError : std::runtime_error {
  ApplicationError(const std::string& text, std::exception_ptr thrown)
      : std::runtime_error(text), cause(std::move(thrown)) {}

  std::exception_ptr cause;
};

}  // namespace ocellus
