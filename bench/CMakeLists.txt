# The benchmarks that are programs.
add_compile_definitions(WF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench_cpu cpu.c ep_plain.c sum_plain.c)
target_link_libraries(bench_cpu PRIVATE engine -fopenmp)
set_source_files_properties(ep_plain.c sum_plain.c PROPERTIES
                            COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast;-fopenmp")

add_executable(bench_peaks peaks.c)
target_compile_options(bench_peaks PRIVATE -O3 -march=native -ffp-contract=fast -fopenmp)
target_link_libraries(bench_peaks PRIVATE -fopenmp)

add_library(resident STATIC resident.c)
target_include_directories(resident PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(resident PUBLIC engine)
add_executable(bench_opencl opencl.c)
target_link_libraries(bench_opencl PRIVATE resident -l:libOpenCL.so.1)

add_executable(bench_hybrid hybrid.c copying.c)
target_include_directories(bench_hybrid PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_hybrid PRIVATE engine -fopenmp)
set_source_files_properties(copying.c PROPERTIES COMPILE_OPTIONS -fopenmp)

add_executable(bench_adl adl/in_memory.c)
target_include_directories(bench_adl PRIVATE ${PROJECT_SOURCE_DIR}/src .)
target_link_libraries(bench_adl PRIVATE engine)

add_executable(bench_unpack unpack.c)
target_include_directories(bench_unpack PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_unpack PRIVATE engine)

# Its peer is in PyPI's nvidia-libnvcomp-cu13: give CMAKE_PREFIX_PATH the folder nvidia/libnvcomp.
add_executable(bench_codecs codecs.c)
target_include_directories(bench_codecs PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_codecs PRIVATE engine)
find_path(NVCOMP_INCLUDE nvcomp.h)
find_path(CUDA_INCLUDE cuda_runtime.h HINTS /usr/local/cuda/include)
find_library(NVCOMP_LIBRARY libnvcomp.so.6 PATH_SUFFIXES lib64)
if(NVCOMP_INCLUDE AND CUDA_INCLUDE AND NVCOMP_LIBRARY)
  target_compile_definitions(bench_codecs PRIVATE WITH_NVCOMP)
  target_include_directories(bench_codecs SYSTEM PRIVATE ${NVCOMP_INCLUDE} ${CUDA_INCLUDE})
  target_link_libraries(bench_codecs PRIVATE ${NVCOMP_LIBRARY})
endif()

if(TARGET warpfold-mpi)
  add_executable(bench_messages messages.c ${PROJECT_SOURCE_DIR}/mpi/transport.c)
  target_include_directories(bench_messages PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/mpi)
  target_link_libraries(bench_messages PRIVATE engine MPI::MPI_C)
endif()

# nvcc is called by name, so that the rest of the project needs no CUDA toolkit.
find_program(NVCC nvcc HINTS /usr/local/cuda/bin)
set(BENCH_CUDA_ARCH native CACHE STRING "The GPU that the peers are built for")
function(add_cuda_benchmark name source)
  add_custom_command(
    OUTPUT ${name}
    COMMAND ${NVCC} -O3 -std=c++17 -arch=${BENCH_CUDA_ARCH} -I${PROJECT_SOURCE_DIR}/include
            "-DWF_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            $<TARGET_FILE:resident> $<TARGET_FILE:engine> ${LIBRARIES} -o ${name}
    DEPENDS ${source} ${ARGN} bench.h resident engine
    VERBATIM)
  add_custom_target(${name}_program DEPENDS ${name})
endfunction()
if(NVCC)
  add_cuda_benchmark(bench_gpu gpu.cu ep_plain.h)
  add_cuda_benchmark(bench_tracking_gpu tracking/gpu.cu tracking/plain_rkn.h)
  add_cuda_benchmark(bench_peaks_cuda peaks.cu)
endif()
