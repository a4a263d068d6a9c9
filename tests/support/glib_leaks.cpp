// What other libraries keep for good, which LeakSanitizer would report. Nothing of ours is listed.

// NOLINTBEGIN(readability-identifier-naming): the sanitizers look for these names.
extern "C" {

/// Those libraries have no frame pointers, and the quick way would not see who called g_malloc.
const char* __asan_default_options() { return "fast_unwind_on_malloc=0:malloc_context_size=6"; }

/// GLib abandons its table of quarks whenever that grows. The first one is made as the library is loaded.
const char* __lsan_default_suppressions() {
  return "leak:g_quark_from_\n"
         "leak:g_intern_\n"
         "leak:ld-linux\n"
         "leak:libfontconfig\n";
}
}
// NOLINTEND(readability-identifier-naming)
