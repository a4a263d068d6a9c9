shared_module('benchmark-bridge', 'bridge.cpp', dependencies: runtime_dep)
