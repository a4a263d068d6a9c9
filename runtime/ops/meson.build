runtime_sources += files('body_inference.cpp', 'control_flow_if.cpp', 'control_flow_loops.cpp')
