runtime_headers_dep = declare_dependency(include_directories: root_include, dependencies: fmt_dep)
test_support_dep = declare_dependency(
  link_whole: static_library(
    'test-support',
    'files.cpp',
    'main.cpp',
    'tensors.cpp',
    dependencies: [gtest_deps, runtime_headers_dep],
    override_options: test_options,
  ),
  dependencies: gtest_deps,
)
# For the tests that start GStreamer.
glib_leaks = files('glib_leaks.cpp')
