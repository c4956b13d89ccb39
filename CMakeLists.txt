cmake_minimum_required(VERSION 3.25)
project(limber VERSION 0.1.0 LANGUAGES CXX)

option(LIMBER_TESTS "Build the tests" OFF)
option(LIMBER_BENCHMARKS "Build the benchmarks" OFF)
option(LIMBER_WERROR "Treat compiler warnings as errors" ON)
# Most of a file's compile time goes to its headers, so a whole layer compiles in little more than one of its files.
option(CMAKE_UNITY_BUILD "Compile each layer as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)

if(LIMBER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LIMBER_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
