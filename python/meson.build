python = import('python').find_installation(
  get_option('python_interpreter'),
  modules: ['pybind11'],
  pure: false,
  required: get_option('python'),
)
if not python.found()
  subdir_done()
endif
python_dep = python.dependency(include_type: 'system')

# Meson 1.0 cannot find the pybind11 that pip installs.
pybind11_query = 'import pybind11; print(pybind11.__version__); print(pybind11.get_include())'
pybind11_facts = run_command(python, '-c', pybind11_query, check: true).stdout().split('\n')
# Before 2.12 it works only with NumPy 1, as in Debian 12. The module then refuses to load beside NumPy 2.
assert(pybind11_facts[0].version_compare('>=2.10'), 'expected pybind11 2.10 or later, found ' + pybind11_facts[0])
pybind11_dep = declare_dependency(compile_args: '-isystem' + pybind11_facts[1])

native_sources = files(
  'native/builder.cpp',
  'native/calls.cpp',
  'native/decoder.cpp',
  'native/execution.cpp',
  'native/graph.cpp',
  'native/image_model.cpp',
  'native/interpreter.cpp',
  'native/module.cpp',
  'native/pipeline.cpp',
  'native/processor.cpp',
  'native/results.cpp',
  'native/tensor.cpp',
  'native/user_results.cpp',
)
subdir('ocellus')
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')

if get_option('wheel')
  custom_target(
    'bundle',
    input: [native_module, ocellus_command, plugin, ocellus_lib, runtime_lib, vendor_libraries],
    output: [import('fs').name(native_module.full_path()), 'lib'],
    command: [python, files('bundle.py'), '@OUTDIR@', '@INPUT@'],
    install: true,
    install_dir: python.get_install_dir() / 'ocellus',
    install_tag: 'python-runtime',
  )
endif
