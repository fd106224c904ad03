# The flags of the fuzzers' build.
if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "WARPFOLD_FUZZ needs clang: set CMAKE_C_COMPILER")
endif()
add_compile_definitions(WF_FUZZING)
add_link_options(-fsanitize=fuzzer,address,undefined)
add_compile_options(-g1 -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

# Clang's check of pointer arithmetic takes the end of an empty array, NULL + 0, for a fault. gcc's
# does not, and CI runs that one.
add_compile_options(-fno-sanitize=pointer-overflow)

# Watching comparisons finds the sizes and tags of binary formats. Elsewhere it costs more than half
# of the time, and a dictionary does better.
add_compile_options(-fno-sanitize-coverage=trace-cmp
                    -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt)
file(GLOB BINARY_READERS src/root/*.c src/format/npy/zip.c src/format/npy/npz.c src/format/npy/write.c)
set_source_files_properties(${BINARY_READERS} PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
