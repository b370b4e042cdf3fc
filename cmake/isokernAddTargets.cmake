# Programs and libraries that are linked with isokern, and may have HIP and CUDA sources.

# isokern_add_executable(name [EXCLUDE_FROM_ALL] [STATIC_RUNTIME] source... [OPTIONS flag...])
function(isokern_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC_RUNTIME" "" "OPTIONS")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  _isokern_adopt(${name} ${arg_STATIC_RUNTIME} "${arg_OPTIONS}")
endfunction()

# isokern_add_library(name [STATIC|SHARED|MODULE] [EXCLUDE_FROM_ALL] [STATIC_RUNTIME] source...
#                     [OPTIONS flag...])
function(isokern_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC_RUNTIME" "" "OPTIONS")
  if(ARGC GREATER 1 AND ARGV1 MATCHES "^(OBJECT|INTERFACE|ALIAS|IMPORTED|UNKNOWN)$")
    message(FATAL_ERROR "isokern_add_library makes a STATIC, SHARED or MODULE library, not ${ARGV1}")
  endif()
  add_library(${name} ${arg_UNPARSED_ARGUMENTS})
  _isokern_adopt(${name} ${arg_STATIC_RUNTIME} "${arg_OPTIONS}")
endfunction()

function(_isokern_adopt target has_static_runtime options)
  set(runtime isokern::shared)
  if(has_static_runtime)
    set(runtime isokern::static)
  endif()
  # target_link_libraries would bind the project to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${runtime} isokern::cc_headers)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "STATIC_LIBRARY" OR (type MATCHES "SHARED_LIBRARY" AND NOT has_static_runtime))
    set_property(TARGET ${target} APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES ${runtime} isokern::cc_headers)
  endif()

  # CMake drops the RPATH when it installs, and the program would then not start.
  if(NOT DEFINED CMAKE_INSTALL_RPATH AND NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH TRUE)
  endif()

  set_property(TARGET ${target} PROPERTY ISOKERN_OPTIONS "${options}")
  # At the end of the folder, when target_sources and the sources' properties have had their say.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _isokern_compile_device_sources [[${target}]])")
endfunction()
