test_support_dep = declare_dependency(
  link_whole: static_library(
    'test-support',
    'files.cpp',
    'main.cpp',
    'tensors.cpp',
    dependencies: [gtest_deps, runtime_dep],
  ),
  dependencies: [gtest_deps, runtime_dep],
)
# For the tests that start GStreamer.
glib_leaks = files('glib_leaks.cpp')
