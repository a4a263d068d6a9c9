#include "elements/support/logging.hpp"

#include "elements/support/passwords.hpp"

namespace ocellus {
namespace {

GQuark category_quark() {
  static const GQuark quark = g_quark_from_static_string("ocellus-debug-category");
  return quark;
}

GstDebugCategory* new_category(const char* name, const char* description) {
  GstDebugCategory* category = nullptr;
  GST_DEBUG_CATEGORY_INIT(category, name, 0, description);
  return category;
}

}  // namespace

Log::Log(GstElement* element)
    : Log(static_cast<GstDebugCategory*>(g_type_get_qdata(G_OBJECT_TYPE(element), category_quark())),
          element) {
  // Our pad probes also run on other projects' elements.
  if (category_ == nullptr) category_ = pipeline().category_;
}

Log Log::pipeline() {
  static GstDebugCategory* const category =
      new_category("ocellus-pipeline", "Ocellus sources: their start, failures, restarts and reloads");
  return {category, nullptr};
}

Log Log::serving() {
  static GstDebugCategory* const category =
      new_category("ocellus-serving", "Ocellus models: loading, compiling and batches");
  return {category, nullptr};
}

void Log::register_category(GType type, const char* name, const char* description) {
  g_type_set_qdata(type, category_quark(), new_category(name, description));
}

void Log::write(GstDebugLevel level, const SourceLocation& where, std::string_view text) const {
  if (level > gst_debug_category_get_threshold(category_)) return;
  gst_debug_log_literal(category_, level, where.file, where.function, where.line, G_OBJECT(element_),
                        without_passwords(text).c_str());
}

}  // namespace ocellus
