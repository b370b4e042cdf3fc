# What find_package(isokern) reads.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(isokern_FOUND FALSE)
  set(isokern_NOT_FOUND_MESSAGE "isokern needs CMake 3.21 or later, and this is ${CMAKE_VERSION}")
  return()
endif()

foreach(_isokern_component IN LISTS isokern_FIND_COMPONENTS)
  if(_isokern_component MATCHES "^(shared|static|command|cc_headers)$")
    set(isokern_${_isokern_component}_FOUND TRUE)
  elseif(isokern_FIND_REQUIRED_${_isokern_component})
    set(isokern_FOUND FALSE)
    set(isokern_NOT_FOUND_MESSAGE "isokern has no component `${_isokern_component}`")
    return()
  endif()
endforeach()

# A target keeps the policies under which it is made, so the functions that make one get the project's.
include("${CMAKE_CURRENT_LIST_DIR}/isokernAddTargets.cmake")

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/isokernImportedTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/isokernCompiler.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/isokernDeviceSources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/isokernModules.cmake")
cmake_policy(POP)

_isokern_import_targets()
