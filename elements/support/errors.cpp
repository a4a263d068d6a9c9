#include "elements/support/errors.hpp"

namespace ocellus {
namespace {

void post(GstElement* element, GstMessageType type, const std::string& text) {
  gst_element_message_full(element, type, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED,
                           g_utf8_make_valid(text.c_str(), -1), nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

}  // namespace

void post_error(GstElement* element, const std::string& text) { post(element, GST_MESSAGE_ERROR, text); }
void post_warning(GstElement* element, const std::string& text) { post(element, GST_MESSAGE_WARNING, text); }

}  // namespace ocellus
