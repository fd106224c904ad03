cmake_minimum_required(VERSION 3.18)
project(warpfold VERSION 0.1.0 LANGUAGES C)

option(WARPFOLD_TESTS "Build the tests (needs cmocka and MPFR)" ON)
option(WARPFOLD_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(WARPFOLD_SANITIZE_THREADS "Build with the thread sanitizer" OFF)
option(WARPFOLD_FUZZ "Build only the fuzzers, which skip checksums (needs clang)" OFF)
option(WARPFOLD_MPI "Build warpfold-mpi, if MPI is found" ON)
option(WARPFOLD_PYTHON "Build the Python package, if Python's headers are found" ON)
option(WARPFOLD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The interpreter defines the arithmetic, so the compiler must not fuse its operations.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE WF_VERSION="${PROJECT_VERSION}")
if(WARPFOLD_WERROR)
  add_compile_options(-Werror)
endif()
if(WARPFOLD_FUZZ)
  include(cmake/fuzzing.cmake)
  set(WARPFOLD_SANITIZE ON)
elseif(WARPFOLD_SANITIZE)
  add_compile_options(-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(WARPFOLD_SANITIZE_THREADS)
  add_compile_options(-g1 -O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
  set(WARPFOLD_SANITIZE ON) # what that leaves out below, this does too
endif()

find_package(Threads REQUIRED)

# Finds a library by its header and its name, and appends it to the list named by `into`.
function(require_library into name header package)
  find_path(${name}_INCLUDE ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} is missing: install ${package}")
  endif()
  include_directories(SYSTEM ${${name}_INCLUDE})
  set(${into} ${${into}} ${${name}_LIBRARY} PARENT_SCOPE)
endfunction()

require_library(LIBRARIES deflate libdeflate.h libdeflate-dev)
require_library(LIBRARIES z zlib.h zlib1g-dev)
require_library(LIBRARIES zstd zstd.h libzstd-dev)
require_library(LIBRARIES lz4 lz4.h liblz4-dev)
require_library(LIBRARIES lzma lzma.h liblzma-dev)
require_library(LIBRARIES xxhash xxhash.h libxxhash-dev)
require_library(LIBRARIES jansson jansson.h libjansson-dev)
require_library(LIBRARIES protobuf-c protobuf-c/protobuf-c.h libprotobuf-c-dev)

# OpenCL is loaded at run time, so only its headers are needed.
find_path(OPENCL_INCLUDE CL/cl.h)
if(NOT OPENCL_INCLUDE)
  message(FATAL_ERROR "CL/cl.h is missing: install opencl-headers")
endif()
include_directories(SYSTEM ${OPENCL_INCLUDE})

# So is hwloc.
find_path(HWLOC_INCLUDE hwloc.h)
if(NOT HWLOC_INCLUDE)
  message(FATAL_ERROR "hwloc.h is missing: install libhwloc-dev")
endif()
include_directories(SYSTEM ${HWLOC_INCLUDE})

# The standard library and the device preludes are real files, embedded in the binary.
file(GLOB_RECURSE EMBEDDED CONFIGURE_DEPENDS stdlib/*.wf stdlib/*.h src/emit/prelude/*
     src/array/code/* src/device/code/* src/codec/code/* src/cost/probe/code/*)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${EMBEDDED}"
          -DOUTPUT=embedded_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${EMBEDDED} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
if(NOT WARPFOLD_SANITIZE)
  # Every value that is read passes through these loops, which -O2 would leave scalar.
  set_source_files_properties(src/data/convert.c src/format/root/values.c src/format/root/elements.c
                              src/format/root/page_values.c src/fold/sums.c src/fold/runs.c
                              src/fold/entry_table.c src/fold/tally.c src/fold/tiles.c
                              PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()
add_library(engine STATIC ${SOURCES} embedded_files.c)
set_target_properties(engine PROPERTIES OUTPUT_NAME warpfold)
target_include_directories(engine PUBLIC include PRIVATE src)
target_link_libraries(engine PUBLIC ${LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)

if(WARPFOLD_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/alone.c$")
add_library(cli OBJECT ${CLI_SOURCES})
target_link_libraries(cli PUBLIC engine)
add_executable(warpfold cli/alone.c)
target_link_libraries(warpfold PRIVATE cli)
add_custom_target(programs DEPENDS warpfold)

# The same command line with another launcher, so that `warpfold` itself needs no MPI.
if(WARPFOLD_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(WARPFOLD_MPI AND MPI_C_FOUND)
  add_executable(warpfold-mpi mpi/launch.c mpi/node.c mpi/transport.c)
  target_include_directories(warpfold-mpi PRIVATE cli)
  target_link_libraries(warpfold-mpi PRIVATE cli MPI::MPI_C)
  add_dependencies(programs warpfold-mpi)
endif()

# Python does not start with a sanitized module in it. A wheel has the package and the command alone.
if(WARPFOLD_PYTHON AND NOT WARPFOLD_SANITIZE)
  add_subdirectory(python)
endif()
if(NOT SKBUILD AND NOT WARPFOLD_SANITIZE)
  include(cmake/install.cmake)
endif()

if(WARPFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_subdirectory(bench EXCLUDE_FROM_ALL)
