# With these copies, the build folder holds a package that can be imported.
package_sources = [
  '__init__.py',
  '_arguments.py',
  '_box_arrays.py',
  '_calls.py',
  '_classes.py',
  '_command.py',
  '_decoders.py',
  '_frames.py',
  '_image_models.py',
  '_native.pyi',
  '_native_errors.py',
  '_onnx.py',
  '_pipeline.py',
  '_runtime.py',
  '_site.py',
  '_step_inputs.py',
  '_stream_steps.py',
  '_streams.py',
  '_types.py',
  'ops.py',
  'passes.py',
  'py.typed',
  'results.py',
]
package_copies = []
foreach source : package_sources
  package_copies += import('fs').copyfile(source)
endforeach
python.install_sources(package_sources, subdir: 'ocellus')

native_module = python.extension_module(
  '_native',
  native_sources,
  cpp_args: '-DOCELLUS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [ocellus_dep, python_dep, pybind11_dep],
  # It only hands calls on, and pybind11's templates take long to optimise.
  override_options: ['optimization=0'],
  install: not get_option('wheel'),
  install_rpath: get_option('rpath') ? get_option('prefix') / get_option('libdir') : '',
  subdir: 'ocellus',
)
