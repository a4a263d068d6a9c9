// Suppresses leak reports for PoCL and its LLVM, which never free some memory after compiling a program.

// NOLINTNEXTLINE(readability-identifier-naming): LeakSanitizer looks for this name.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
