# cmake -B build -DCMAKE_CXX_COMPILER=clang++-22 -Dllgrad_DIR="$(llgrad config --cmake-dir)"
# cmake --build build && build/range
cmake_minimum_required(VERSION 3.21)
project(range CXX)

# An ordinary library, which knows nothing of llgrad.
add_library(flight flight.cpp)

find_package(llgrad REQUIRED)
add_executable(range main.cpp)
target_link_libraries(range PRIVATE flight llgrad::llgrad)
