# The benchmarks that are programs. They use the public header alone.
add_compile_definitions(WF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(bench_cpu cpu.c ep_plain.c)
target_link_libraries(bench_cpu PRIVATE engine)
set_source_files_properties(ep_plain.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")

# nvcc is called by name, so that the rest of the project needs no CUDA toolkit.
find_program(NVCC nvcc HINTS /usr/local/cuda/bin)
set(BENCH_CUDA_ARCH native CACHE STRING "The GPU that the peers are built for")
if(NVCC)
  add_custom_command(
    OUTPUT bench_gpu
    COMMAND ${NVCC} -O3 -std=c++17 -arch=${BENCH_CUDA_ARCH} -I${PROJECT_SOURCE_DIR}/include
            "-DWF_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" ${CMAKE_CURRENT_SOURCE_DIR}/gpu.cu
            $<TARGET_FILE:engine> ${LIBRARIES} -o bench_gpu
    DEPENDS gpu.cu bench.h ep_plain.h engine
    VERBATIM)
  add_custom_target(bench_gpu_program DEPENDS bench_gpu)
endif()
