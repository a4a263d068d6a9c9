opencl_dep = dependency('OpenCL', required: get_option('opencl'))
if not opencl_dep.found()
  runtime_folders += {'opencl': files('absent.cpp')}
  subdir_done()
endif

runtime_private_deps += opencl_dep
runtime_folders += {
  'opencl': files(
    'api.cpp',
    'command_queue.cpp',
    'context.cpp',
    'discovery.cpp',
    'gpu_device.cpp',
    'layers/convolution.cpp',
    'layers/elementwise.cpp',
    'layers/epilogue.cpp',
    'layers/image.cpp',
    'layers/layers.cpp',
    'layers/matmul.cpp',
    'layers/movement.cpp',
    'layers/recurrent.cpp',
    'layers/reduction.cpp',
    'layers/windows.cpp',
    'program_cache.cpp',
    'sources.cpp',
  ),
}

# The kernels' text is compiled in, so the library needs no data folder.
kernel_sources = ''
foreach name : [
  'arguments.h',
  'common.cl',
  'elementwise.cl',
  'gemm.cl',
  'image.cl',
  'movement.cl',
  'recurrent.cl',
  'reductions.cl',
  'windows.cl',
]
  kernel_sources += 'SourceFile{"@0@", R"source(@1@)source"},\n'.format(name, import('fs').read('kernels' / name))
endforeach
configure_file(input: 'sources.inc.in', output: 'sources.inc', configuration: {'sources': kernel_sources})
