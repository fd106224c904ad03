# Builds the package under python/ in the build folder, where PYTHONPATH can find it, or for a wheel.
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "The Python package is not built: it needs Python 3.11 or later, with its headers")
  return()
endif()

# On the stable ABI, so it loads in any later Python too.
file(GLOB CORE_SOURCES CONFIGURE_DEPENDS core/*.c)
add_library(python_core MODULE ${CORE_SOURCES})
target_include_directories(python_core SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(python_core PRIVATE engine)
target_link_options(python_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_core PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY warpfold)
add_dependencies(programs python_core)

if(SKBUILD)
  install(TARGETS python_core DESTINATION warpfold)
  install(TARGETS warpfold DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

file(GLOB PARTS CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} warpfold/*.py warpfold/*.pyi
     warpfold/py.typed warpfold/kernels)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/warpfold)
foreach(part ${PARTS})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${part} ${CMAKE_CURRENT_BINARY_DIR}/${part} SYMBOLIC)
endforeach()
