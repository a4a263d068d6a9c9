#include "elements/support/application_errors.hpp"

namespace ocellus {
namespace {

constexpr const char* exception_details_name = "ocellus-application-error";

}  // namespace

GstStructure* details_with_exception(const std::exception_ptr& thrown) {
  auto* const copy = new std::exception_ptr(thrown);
  g_autoptr(GBytes) owner = g_bytes_new_with_free_func(
      copy, sizeof(*copy), [](gpointer held) { delete static_cast<std::exception_ptr*>(held); }, copy);
  return gst_structure_new(exception_details_name, "exception", G_TYPE_BYTES, owner, nullptr);
}

std::exception_ptr application_exception_in(GstMessage* error) {
  const GstStructure* details = nullptr;
  gst_message_parse_error_details(error, &details);
  if (details == nullptr || !gst_structure_has_name(details, exception_details_name)) return nullptr;
  auto* const owner = static_cast<GBytes*>(g_value_get_boxed(gst_structure_get_value(details, "exception")));
  return *static_cast<const std::exception_ptr*>(g_bytes_get_data(owner, nullptr));
}

}  // namespace ocellus
