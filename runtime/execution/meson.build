runtime_folders += {
  'execution': files(
    'agreement.cpp',
    'compiled_model.cpp',
    'engine.cpp',
    'host_array.cpp',
    'infer_request.cpp',
    'memory_plan.cpp',
    'per_shape_engine.cpp',
    'plan.cpp',
    'program.cpp',
    'queued_run.cpp',
    'state.cpp',
    'weight_cache.cpp',
  ),
}
