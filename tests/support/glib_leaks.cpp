// Hides from LeakSanitizer the memory that GLib and the libraries built on it never free.
#ifdef __has_feature
#if __has_feature(address_sanitizer)

#include <sanitizer/lsan_interface.h>

namespace {

// GLib leaks its first quark table when that fills up. The table is allocated while the library loads, by
// code that has no symbol to suppress, so leak tracking starts only after the libraries have loaded.
[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)() = __lsan_disable;
[[gnu::constructor]] void after_libraries() { __lsan_enable(); }

}  // namespace

extern "C" const char* __lsan_default_suppressions() { return "leak:libfontconfig\n"; }

#endif
#endif
