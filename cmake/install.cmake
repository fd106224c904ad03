# The libraries that others link with, under lib/ in the build folder, and all that is installed.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Every release keeps the interface of the first.
set(SOVERSION 0)

# Both libraries export the functions that the header declares, and nothing else.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/warpfold.h)
file(READ include/warpfold.h header)
string(REGEX REPLACE "(//|typedef)[^\n]*" "" header "${header}")
string(REGEX MATCHALL "wf_[a-z0-9_]+\\(" exported "${header}")
list(TRANSFORM exported REPLACE "\\(" "")
string(REPLACE ";" "\n" lines "${exported}")
file(CONFIGURE OUTPUT exported.txt CONTENT "${lines}\n")
file(CONFIGURE OUTPUT exported.map CONTENT "{ global: ${exported}; local: *; };\n")
set(NEEDED ${LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(shared SHARED $<TARGET_OBJECTS:engine>)
target_link_libraries(shared PRIVATE ${NEEDED})
target_link_options(shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exported.map
                    LINKER:--no-undefined)
set_target_properties(shared PROPERTIES OUTPUT_NAME warpfold LIBRARY_OUTPUT_DIRECTORY lib
                      VERSION ${SOVERSION}.${PROJECT_VERSION} SOVERSION ${SOVERSION}
                      LINK_DEPENDS ${PROJECT_BINARY_DIR}/exported.map)

# One object, so that the names by which its parts call each other can be made local.
add_custom_command(
  OUTPUT warpfold.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:engine> -o warpfold.o
  COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=exported.txt warpfold.o
  DEPENDS engine ${PROJECT_BINARY_DIR}/exported.txt
  VERBATIM)
add_library(static STATIC ${PROJECT_BINARY_DIR}/warpfold.o)
set_target_properties(static PROPERTIES OUTPUT_NAME warpfold ARCHIVE_OUTPUT_DIRECTORY lib
                      LINKER_LANGUAGE C)
target_link_libraries(static INTERFACE ${NEEDED})

foreach(library shared static)
  target_include_directories(${library} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(shared PROPERTIES EXPORT_NAME warpfold)
set_target_properties(static PROPERTIES EXPORT_NAME warpfold_static)

add_custom_command(
  OUTPUT warpfold.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:warpfold> -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=warpfold.1 -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake
  DEPENDS warpfold cmake/manual.cmake cmake/warpfold.1.in
  VERBATIM)
add_custom_target(manual ALL DEPENDS warpfold.1)
add_dependencies(programs shared static manual)

# The .pc file finds the prefix from its own place, so the tree can be installed anywhere, or moved.
file(RELATIVE_PATH TO_LIBRARIES ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH TO_HEADERS ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(FLAGS ${LIBRARIES})
list(TRANSFORM FLAGS REPLACE "^.*/lib([^/.]+)[^/]*$" "-l\\1")
list(JOIN FLAGS " " FLAGS)
configure_file(cmake/warpfold.pc.in warpfold.pc @ONLY)
write_basic_package_version_file(warpfold-config-version.cmake COMPATIBILITY AnyNewerVersion)

set(PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/warpfold)
install(TARGETS warpfold)
if(TARGET warpfold-mpi)
  install(TARGETS warpfold-mpi OPTIONAL)
endif()
install(TARGETS shared static EXPORT warpfold-targets)
install(EXPORT warpfold-targets NAMESPACE warpfold:: DESTINATION ${PACKAGE_DIR})
install(FILES cmake/warpfold-config.cmake ${PROJECT_BINARY_DIR}/warpfold-config-version.cmake
        DESTINATION ${PACKAGE_DIR})
install(FILES ${PROJECT_BINARY_DIR}/warpfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/warpfold.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/warpfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/completion/warpfold DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES cli/completion/_warpfold DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
