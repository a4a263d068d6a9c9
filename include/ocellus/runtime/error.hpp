// The exceptions that Ocellus throws.
#pragma once

#include <stdexcept>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

/// Something is wrong with a call or a file. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The input may be valid, but Ocellus cannot handle it.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// An inference was cancelled while it ran.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the inference was cancelled") {}
};

}  // namespace ocellus
