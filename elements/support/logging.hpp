// GStreamer debug logging. Each element logs in a category of its own name, and two more categories cover
// what no single element owns. Passwords are masked in every line.
//
//   INFO (4)   a change of state: a connection, a loaded model, an opened file, a restart
//   DEBUG (5)  caps, properties, and each frame that is skipped or dropped
//   LOG (6)    a line for every frame or batch
#pragma once

#include <gst/gst.h>

#include "ocellus/api.h"
#include "runtime/core/check.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A cheap handle that does not own its element. Any thread may use it. Arguments are formatted only if the
/// level is enabled.
class Log {
 public:
  /// Logs in the element's own category, with its name on each line.
  explicit Log(GstElement* element);
  /// The category ocellus-pipeline: configuration, supervision and reloads.
  static Log pipeline();
  /// The category ocellus-serving: loading and compiling models, and their batches.
  static Log serving();
  /// Creates the category for the instances of an element type.
  static void register_category(GType type, const char* name, const char* description);

  template <class... Args>
  void warning(detail::LocatedPattern<Args...> pattern, const Args&... args) const {
    at_level<Args...>(GST_LEVEL_WARNING, pattern, args...);
  }
  template <class... Args>
  void info(detail::LocatedPattern<Args...> pattern, const Args&... args) const {
    at_level<Args...>(GST_LEVEL_INFO, pattern, args...);
  }
  template <class... Args>
  void debug(detail::LocatedPattern<Args...> pattern, const Args&... args) const {
    at_level<Args...>(GST_LEVEL_DEBUG, pattern, args...);
  }
  template <class... Args>
  void log(detail::LocatedPattern<Args...> pattern, const Args&... args) const {
    at_level<Args...>(GST_LEVEL_LOG, pattern, args...);
  }

  /// Logs text that is already formatted.
  void write(GstDebugLevel level, const SourceLocation& where, std::string_view text) const;

 private:
  Log(GstDebugCategory* category, GstElement* element) : category_(category), element_(element) {}

  template <class... Args>
  void at_level(GstDebugLevel level, const detail::LocatedPattern<Args...>& pattern,
                const Args&... args) const {
    if (level <= gst_debug_category_get_threshold(category_))
      write(level, pattern.where, message<Args...>(pattern.text, args...));
  }

  GstDebugCategory* category_;
  GstElement* element_;
};

}  // namespace ocellus
