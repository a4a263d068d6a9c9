// Errors and warnings on an element's bus. No exception may cross GStreamer's C frames, so every callback
// runs inside guarded().
#pragma once

#include <gst/gst.h>

#include <exception>
#include <string>

#include "ocellus/api.h"
#include "runtime/core/error_origin.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The domain and the code of a GError, as in {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND}.
struct BusCode {
  GQuark domain = 0;
  int code = 0;
};

BusCode bus_code_for(ErrorKind kind);
/// The code of an error or warning message.
BusCode bus_code_of(GstMessage* message);

/// An error that is posted with exactly this code, such as one that an inner pipeline's element raised.
struct BusError : Error {
  BusError(BusCode code, const std::string& text, SourceLocation where = SourceLocation::current())
      : Error(text), code(code), where(where) {}

  BusCode code;
  SourceLocation where;
};

/// These also write the text to the element's debug category.
void post_error(GstElement* element, BusCode code, const std::string& text,
                SourceLocation where = SourceLocation::current());
void post_warning(GstElement* element, BusCode code, const std::string& text,
                  SourceLocation where = SourceLocation::current());
void post_info(GstElement* element, BusCode code, const std::string& text,
               SourceLocation where = SourceLocation::current());
/// Posts an exception as an error, with its own kind and location if it has them, or else with `fallback`'s.
void post_exception(GstElement* element, const std::exception& error, const ErrorOrigin& fallback);

/// Runs `work`, and returns false after posting any exception as an error. `kind` is for an exception that
/// has no kind of its own.
template <class Work>
bool guarded(GstElement* element, const Work& work, ErrorKind kind = ErrorKind::unspecified,
             SourceLocation where = SourceLocation::current()) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    post_exception(element, error, {kind, where});
    return false;
  }
}

}  // namespace ocellus
