runtime_folders += {'devices': files('core.cpp', 'library.cpp')}
runtime_private_deps += dependency('dl')
subdir('lowering')
subdir('cpu')
subdir('opencl')
subdir('combined')
