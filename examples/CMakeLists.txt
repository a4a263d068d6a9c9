# Two of the examples as a CMake project: cmake -S examples -B build-examples && cmake --build build-examples
cmake_minimum_required(VERSION 3.16)
project(ocellus-examples CXX)

find_package(Ocellus 0.1 REQUIRED)

add_executable(count count.cpp)
target_link_libraries(count PRIVATE Ocellus::ocellus)

add_executable(runtime runtime.cpp)
target_link_libraries(runtime PRIVATE Ocellus::runtime)
