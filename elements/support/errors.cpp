#include "elements/support/errors.hpp"

#include "elements/support/application_errors.hpp"
#include "elements/support/logging.hpp"
#include "models/support/application_error.hpp"

namespace ocellus {
namespace {

void post(GstElement* element, GstMessageType type, GstDebugLevel level, BusCode code,
          const std::string& text, const SourceLocation& where, GstStructure* details = nullptr) {
  Log(element).write(level, where, text);
  gst_element_message_full_with_details(element, type, code.domain, code.code,
                                        g_utf8_make_valid(text.c_str(), -1), nullptr, where.file,
                                        where.function, where.line, details);
}

}  // namespace

BusCode bus_code_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::not_found: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case ErrorKind::not_permitted: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED};
    case ErrorKind::no_space: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
    case ErrorKind::read: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
    case ErrorKind::write: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
    case ErrorKind::settings: return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
    case ErrorKind::model: return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT};
    case ErrorKind::format: return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
    case ErrorKind::unspecified: break;
  }
  return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
}

BusCode bus_code_of(GstMessage* message) {
  g_autoptr(GError) error = nullptr;
  const bool is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, nullptr);
  return {error->domain, error->code};
}

// GStreamer's own macros log errors at the level WARNING too.
void post_error(GstElement* element, BusCode code, const std::string& text, SourceLocation where) {
  post(element, GST_MESSAGE_ERROR, GST_LEVEL_WARNING, code, text, where);
}

void post_warning(GstElement* element, BusCode code, const std::string& text, SourceLocation where) {
  post(element, GST_MESSAGE_WARNING, GST_LEVEL_WARNING, code, text, where);
}

void post_info(GstElement* element, BusCode code, const std::string& text, SourceLocation where) {
  post(element, GST_MESSAGE_INFO, GST_LEVEL_INFO, code, text, where);
}

void post_exception(GstElement* element, const std::exception& error, const ErrorOrigin& fallback) {
  if (const auto* coded = dynamic_cast<const BusError*>(&error))
    return post_error(element, coded->code, error.what(), coded->where);
  const ErrorOrigin origin = origin_of(error, fallback);
  const auto* const foreign = dynamic_cast<const ApplicationError*>(&error);
  post(element, GST_MESSAGE_ERROR, GST_LEVEL_WARNING, bus_code_for(origin.kind), error.what(), origin.where,
       foreign != nullptr ? details_with_exception(foreign->cause) : nullptr);
}

}  // namespace ocellus
