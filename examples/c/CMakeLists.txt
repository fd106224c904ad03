cmake_minimum_required(VERSION 3.18)
project(sum LANGUAGES C)
find_package(warpfold 0.1 REQUIRED)

add_executable(sum sum.c)
target_link_libraries(sum PRIVATE warpfold::warpfold)

add_executable(sum_static sum.c)
target_link_libraries(sum_static PRIVATE warpfold::warpfold_static)
