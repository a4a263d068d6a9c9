gtest_deps = [dependency('gtest'), dependency('gmock')]
# Test code is large and runs once, so it is not worth optimising.
test_options = ['optimization=0']
test_env = environment()

subdir('support')
subdir('runtime')
