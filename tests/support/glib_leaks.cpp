// Hides from LeakSanitizer the memory that GLib and the libraries built on it never free.
#ifdef __has_feature
#if __has_feature(address_sanitizer)

#include <gst/gst.h>
#include <sanitizer/lsan_interface.h>

namespace {

// GLib leaks its quark table each time that it fills up, in code that has no symbol to suppress. The first
// table is allocated while the library loads, and the second while GStreamer reads a large registry, so leak
// tracking starts only after both.
[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)() = __lsan_disable;
[[gnu::constructor]] void after_libraries() {
  gst_init(nullptr, nullptr);
  __lsan_enable();
}

}  // namespace

extern "C" const char* __lsan_default_suppressions() { return "leak:libfontconfig\n"; }

#endif
#endif
