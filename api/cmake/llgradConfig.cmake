# Gives the target llgrad::llgrad. A target that links it may ask for derivatives of any function in the
# project's libraries. Once the whole project is read, llgrad is put in front of the compiler for those.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(llgrad_FOUND FALSE)
  set(llgrad_NOT_FOUND_MESSAGE "llgrad needs CMake 3.21 or later.")
  return()
endif()
if(TARGET llgrad::llgrad)
  cmake_language(DEFER CALL _llgrad_note_imported)
  return()
endif()

# Not cached, so that the program follows llgrad_DIR. A value that the user gives is kept.
find_program(llgrad_EXECUTABLE llgrad
  HINTS "${CMAKE_CURRENT_LIST_DIR}" "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
  NO_PACKAGE_ROOT_PATH NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
if(NOT llgrad_EXECUTABLE)
  set(llgrad_FOUND FALSE)
  set(llgrad_NOT_FOUND_MESSAGE "Cannot find the program llgrad. Put it on the PATH, or set llgrad_EXECUTABLE.")
  return()
endif()

execute_process(COMMAND "${llgrad_EXECUTABLE}" config --include
  OUTPUT_VARIABLE llgrad_INCLUDE_DIR OUTPUT_STRIP_TRAILING_WHITESPACE
  ERROR_VARIABLE _llgrad_errors RESULT_VARIABLE _llgrad_status ENCODING UTF8)
if(NOT _llgrad_status EQUAL 0)
  set(llgrad_FOUND FALSE)
  set(llgrad_NOT_FOUND_MESSAGE "`${llgrad_EXECUTABLE} config --include` failed: ${_llgrad_status}\n${_llgrad_errors}")
  return()
endif()

add_library(llgrad::llgrad INTERFACE IMPORTED GLOBAL)
set_target_properties(llgrad::llgrad PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${llgrad_INCLUDE_DIR}" LLGRAD_EXECUTABLE "${llgrad_EXECUTABLE}")
# A new llgrad, or a cleared cache of headers, makes CMake configure again.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${llgrad_EXECUTABLE}" "${llgrad_INCLUDE_DIR}/llgrad.h")

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/llgradGraph.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/llgradLaunchers.cmake")
cmake_language(DEFER CALL _llgrad_note_imported)
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _llgrad_set_launchers)
cmake_policy(POP)
