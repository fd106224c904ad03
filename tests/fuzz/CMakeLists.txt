# Each targets/*.c is one program. It is a fuzzer in the fuzzers' build, and else replays its files.
add_library(fuzz_support OBJECT jobs.c results.c support.c)
if(WARPFOLD_FUZZ)
  target_sources(fuzz_support PRIVATE libfuzzer.c mutate_text.c)
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/src ..)
target_compile_definitions(fuzz_support PUBLIC WF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_support PUBLIC engine)

file(GLOB TARGETS CONFIGURE_DEPENDS targets/*.c)
foreach(target ${TARGETS})
  get_filename_component(name ${target} NAME_WE)
  add_executable(fuzz_${name} ${target})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endforeach()
target_sources(fuzz_codec PRIVATE ../support/decoders.c)

# So that the linters see them, and they do not rot.
add_library(fuzz_mutators OBJECT libfuzzer.c mutate_text.c)
target_link_libraries(fuzz_mutators PRIVATE fuzz_support)
