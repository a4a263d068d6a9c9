// PoCL and the LLVM inside it keep some memory for good whenever they compile a program.

// NOLINTNEXTLINE(readability-identifier-naming): LeakSanitizer looks for this name.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
