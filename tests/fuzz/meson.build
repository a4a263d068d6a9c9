# tools/fuzz builds this with Clang. Other builds only list it, for the linter.
executable(
  'fuzz',
  'main.cpp',
  'models.cpp',
  'mutate_ir.cpp',
  'mutate_onnx.cpp',
  'mutation.cpp',
  'settings.cpp',
  # Only the libraries are being tested, and the loader calls main.cpp's calloc before the sanitizers are ready.
  cpp_args: [without_coverage, '-fno-sanitize=all'],
  link_args: '-fsanitize=fuzzer',
  dependencies: [ocellus_dep, onnx_proto_dep, dependency('pugixml')],
  override_options: ['optimization=0'],
  build_by_default: false,
)
