# Saved modules, built from HIP and CUDA sources.

# isokern_add_module(name [SOURCES] source... [READY target...] [OUTPUT file] [EXCLUDE_FROM_ALL]
#                    [INCLUDE_DIRECTORIES folder...] [DEFINITIONS definition...] [OPTIONS flag...])
function(isokern_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "OUTPUT"
    "SOURCES;READY;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(arg_KEYWORDS_MISSING_VALUES MATCHES "OUTPUT")
    message(FATAL_ERROR "isokern_add_module(${name}) has no file after OUTPUT")
  endif()
  set(sources "")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS arg_SOURCES)
    _isokern_locate(path "${source}")
    list(APPEND sources "${path}")
  endforeach()
  if(sources STREQUAL "")
    message(FATAL_ERROR "isokern_add_module(${name}) has no sources")
  endif()

  _isokern_module_file(file ${name} "${arg_OUTPUT}")
  cmake_path(GET file PARENT_PATH folder)
  _isokern_object_folder(private ${name})
  _isokern_compiler(compiler ${name})
  _isokern_target_flags(flags ${name})
  if(NOT "${arg_READY}" STREQUAL "")
    list(JOIN arg_READY "," ready)
    list(APPEND flags "--ready=${ready}")
  endif()
  add_custom_command(OUTPUT "${file}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}" "${private}"
    COMMAND ${compiler} --genco ${flags} -MD -MF "${private}/module.d" ${sources} -o "${file}"
    DEPENDS ${sources} "$<TARGET_FILE:isokern::command>"
    DEPFILE "${private}/module.d"
    COMMENT "Building isokern module ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${file}")

  set_target_properties(${name} PROPERTIES
    EXCLUDE_FROM_ALL ${arg_EXCLUDE_FROM_ALL}
    ISOKERN_MODULE_FILE "${file}"
    ISOKERN_OPTIONS "${arg_OPTIONS}"
    CXX_STANDARD "${CMAKE_CXX_STANDARD}"
    CXX_EXTENSIONS "${CMAKE_CXX_EXTENSIONS}")
  set_property(TARGET ${name} APPEND PROPERTY COMPILE_DEFINITIONS "${arg_DEFINITIONS}")
  foreach(included IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT included MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH included NORMALIZE)
    endif()
    set_property(TARGET ${name} APPEND PROPERTY INCLUDE_DIRECTORIES "${included}")
  endforeach()
endfunction()

function(_isokern_module_file result name chosen)
  get_property(has_several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(NOT chosen STREQUAL "")
    set(file "${chosen}")
  elseif(has_several_configurations)
    set(file "$<CONFIG>/${name}.ikm")
  else()
    set(file "${name}.ikm")
  endif()
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  set(${result} "${file}" PARENT_SCOPE)
endfunction()
