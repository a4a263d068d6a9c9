// What GLib and the libraries on it keep for good, which LeakSanitizer would report.
#ifdef __has_feature
#if __has_feature(address_sanitizer)

#include <sanitizer/lsan_interface.h>

namespace {

// GLib abandons its first table of quarks when that fills up. The table is made as the library is loaded, by
// code that has no name to list, so the counting starts once the libraries are in.
[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)() = __lsan_disable;
[[gnu::constructor]] void after_libraries() { __lsan_enable(); }

}  // namespace

extern "C" const char* __lsan_default_suppressions() { return "leak:libfontconfig\n"; }

#endif
#endif
