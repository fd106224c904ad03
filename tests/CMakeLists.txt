# Each unit/test_*.c is one cmocka program, linked with everything in support/.
require_library(TEST_LIBRARIES cmocka cmocka.h libcmocka-dev)
require_library(TEST_LIBRARIES mpfr mpfr.h libmpfr-dev)
require_library(TEST_LIBRARIES gmp gmp.h libgmp-dev)

file(GLOB SUPPORT CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${SUPPORT})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src .)
target_compile_definitions(test_support PUBLIC WF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC engine ${TEST_LIBRARIES})

file(GLOB UNITS CONFIGURE_DEPENDS unit/test_*.c)
foreach(unit ${UNITS})
  get_filename_component(name ${unit} NAME_WE)
  add_executable(${name} ${unit})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env WARPFOLD_VERIFY=1 $<TARGET_FILE:${name}>)
endforeach()

target_link_options(test_damage PRIVATE LINKER:--wrap=clock_gettime)

# Measures the maths functions' errors, with the same support as their test.
add_executable(accuracy ${PROJECT_SOURCE_DIR}/bench/accuracy.c)
target_link_libraries(accuracy PRIVATE test_support)

# The end-to-end tests look for these under the folder of the warpfold binary.
add_executable(compile_cuda tools/compile_cuda.c)
target_include_directories(compile_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(compile_cuda PRIVATE engine)
add_library(mock_cuda MODULE tools/mock_cuda.c)
target_include_directories(mock_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mock_cuda PRIVATE m)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                           LIBRARY_OUTPUT_DIRECTORY mock)
add_library(described_opencl MODULE tools/described_opencl.c)
add_library(lasting_opencl MODULE tools/lasting_opencl.c)
add_dependencies(test_gpus mock_cuda described_opencl)
set_tests_properties(test_gpus PROPERTIES ENVIRONMENT
  "MOCK_CUDA_DEVICES=3;LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/mock:$ENV{LD_LIBRARY_PATH};\
DESCRIBED=64-wide;OPENCL_LAYERS=${CMAKE_CURRENT_BINARY_DIR}/libdescribed_opencl.so")

# The command and a host program, each with calls that can be made to fail.
file(STRINGS tools/failing.c wrapped REGEX "^WRAP")
list(TRANSFORM wrapped REPLACE "^WRAP(_MAKER|_MOVER)\\(([A-Za-z0-9_]+).*" "WRAP(, \\2")
list(TRANSFORM wrapped REPLACE "^[^,]*, ([A-Za-z0-9_]+).*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/failing.c)
add_library(failing OBJECT tools/failing.c)
target_link_options(failing INTERFACE ${wrapped} -rdynamic)
add_executable(failing_warpfold ${PROJECT_SOURCE_DIR}/cli/alone.c)
target_link_libraries(failing_warpfold PRIVATE cli failing)
add_executable(host tools/host.c)
target_link_libraries(host PRIVATE engine failing)

add_subdirectory(fuzz)
