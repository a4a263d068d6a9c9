// An application's exception travels to the supervisor inside the error message that it causes.
#pragma once

#include <gst/gst.h>

#include <exception>

namespace ocellus {

/// Returns the details for an error message, which the caller owns.
GstStructure* details_with_exception(const std::exception_ptr& thrown);
/// Returns null if the error message has no such details.
std::exception_ptr application_exception_in(GstMessage* error);

}  // namespace ocellus
