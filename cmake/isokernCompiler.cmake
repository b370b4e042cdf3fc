# How `isokern cc` is run, and the flags that a target and a source give it.

set(ISOKERN_CLANG "$ENV{ISOKERN_CLANG}" CACHE STRING
  "The clang++ behind `isokern cc`; if empty, it is looked for")

# Gives the start of a command line. A missing clang is reported here, once, and not by each source.
function(_isokern_compiler result target)
  get_target_property(compiler isokern::command IMPORTED_LOCATION)
  list(APPEND compiler cc)
  if(ISOKERN_CLANG)
    list(PREPEND compiler "${CMAKE_COMMAND}" -E env "ISOKERN_CLANG=${ISOKERN_CLANG}")
  endif()
  get_property(is_tried GLOBAL PROPERTY _ISOKERN_COMPILER_IS_TRIED)
  if(NOT is_tried)
    execute_process(COMMAND ${compiler} -E -x c /dev/null
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE why)
    if(NOT status EQUAL 0)
      if(why STREQUAL "")
        set(why "${status}")
      endif()
      message(FATAL_ERROR "The HIP and CUDA sources of `${target}` cannot be compiled.\n${why}"
        "To name a clang, run cmake with -DISOKERN_CLANG=PATH.")
    endif()
    set_property(GLOBAL PROPERTY _ISOKERN_COMPILER_IS_TRIED TRUE)
  endif()
  set(${result} "${compiler}" PARENT_SCOPE)
endfunction()

# The language whose compiler the project has, and which stands in for the device sources'.
function(_isokern_host_language result)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(${result} CXX PARENT_SCOPE)
  else()
    set(${result} C PARENT_SCOPE)
  endif()
endfunction()

function(_isokern_configurations result)
  get_property(are_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(are_several)
    set(${result} "${CMAKE_CONFIGURATION_TYPES}" PARENT_SCOPE)
  else()
    set(${result} "${CMAKE_BUILD_TYPE}" PARENT_SCOPE)
  endif()
endfunction()

# An expression that puts `flag` before each item of a list that is known only when generating.
function(_isokern_each result flag items)
  set(items "$<FILTER:${items},EXCLUDE,^$>")
  set(${result} "$<$<NOT:$<STREQUAL:${items},>>:${flag}$<JOIN:${items},$<SEMICOLON>${flag}>>"
    PARENT_SCOPE)
endfunction()

function(_isokern_build_type_flags result)
  _isokern_host_language(language)
  _isokern_configurations(configurations)
  set(flags "")
  foreach(configuration IN LISTS configurations)
    string(TOUPPER "${configuration}" upper)
    separate_arguments(words UNIX_COMMAND "${CMAKE_${language}_FLAGS_${upper}}")
    foreach(word IN LISTS words)
      string(REPLACE ">" "$<ANGLE-R>" word "${word}")
      list(APPEND flags "$<$<CONFIG:${configuration}>:${word}>")
    endforeach()
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# The last of these flags counts, so the highest standard that anything asks for wins.
function(_isokern_standard_flags result target)
  set(extensions "$<TARGET_PROPERTY:${target},CXX_EXTENSIONS>")
  set(dialect "$<IF:$<OR:$<STREQUAL:${extensions},>,$<BOOL:${extensions}>>,gnu,c>")
  set(flags "-std=${dialect}++17")
  foreach(year 20 23 26)
    set(asked "")
    foreach(language CXX CUDA HIP)
      string(TOLOWER "${language}_std_${year}" feature)
      list(APPEND asked "$<STREQUAL:$<TARGET_PROPERTY:${target},${language}_STANDARD>,${year}>"
        "$<IN_LIST:${feature},$<TARGET_PROPERTY:${target},COMPILE_FEATURES>>")
    endforeach()
    list(JOIN asked "," asked)
    list(APPEND flags "$<$<OR:${asked}>:-std=${dialect}++${year}>")
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# With those that it inherits from the libraries that it links.
function(_isokern_target_flags result target)
  _isokern_each(folders -I "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  _isokern_each(definitions -D "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  _isokern_build_type_flags(build_type)
  _isokern_standard_flags(standard ${target})
  set(flags "${definitions}" "${folders}" ${build_type} ${standard}
    "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>"
    "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},ISOKERN_OPTIONS>>")
  if(CMAKE_INCLUDE_CURRENT_DIR)
    list(PREPEND flags "-I${CMAKE_CURRENT_BINARY_DIR}" "-I${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# An expression for a source's property. It is read through the target, so that a `,` or `>` in it
# stays text.
function(_isokern_source_property result target source property)
  get_property(value SOURCE "${source}" PROPERTY ${property})
  string(SHA1 key "${source}")
  set_property(TARGET ${target} PROPERTY _ISOKERN_${key}_${property} "${value}")
  set(${result} "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},_ISOKERN_${key}_${property}>>"
    PARENT_SCOPE)
endfunction()

function(_isokern_source_flags result target source)
  _isokern_source_property(folders ${target} "${source}" INCLUDE_DIRECTORIES)
  _isokern_source_property(definitions ${target} "${source}" COMPILE_DEFINITIONS)
  _isokern_source_property(options ${target} "${source}" COMPILE_OPTIONS)
  _isokern_each(folders -I "${folders}")
  _isokern_each(definitions -D "${definitions}")
  get_property(language SOURCE "${source}" PROPERTY LANGUAGE)
  if(language STREQUAL "CUDA")
    list(APPEND options -x cu)
  elseif(language STREQUAL "HIP")
    list(APPEND options -x hip)
  endif()
  set(${result} "${folders}" "${definitions}" ${options} PARENT_SCOPE)
endfunction()

# As in CMake, a relative path means the source folder, or else the one where files are generated.
function(_isokern_locate result source)
  cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}")
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE
      OUTPUT_VARIABLE generated)
    get_property(is_generated SOURCE "${source}" PROPERTY GENERATED)
    if(is_generated OR EXISTS "${generated}")
      set(path "${generated}")
    endif()
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# Adds the rule that compiles one source, and gives its object's path.
function(_isokern_add_object result target source flags prerequisites)
  _isokern_compiler(compiler ${target})
  _isokern_target_flags(target_flags ${target})
  _isokern_source_flags(source_flags ${target} "${source}")
  get_property(named_prerequisites SOURCE "${source}" PROPERTY OBJECT_DEPENDS)
  cmake_path(GET source FILENAME name)
  file(RELATIVE_PATH shown "${CMAKE_SOURCE_DIR}" "${source}")
  # Sources in two folders may have one name.
  string(SHA1 hash "${shown}")
  string(SUBSTRING "${hash}" 0 8 hash)
  _isokern_object_folder(folder ${target})
  set(object "${folder}/${name}.${hash}.o")
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND ${compiler} -c -fPIC ${flags} ${target_flags} ${source_flags}
      -MD -MF "${object}.d" "${source}" -o "${object}"
    DEPENDS "${source}" "$<TARGET_FILE:isokern::command>" ${prerequisites} ${named_prerequisites}
    DEPFILE "${object}.d"
    COMMENT "Building isokern object ${shown} for ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(${result} "${object}" PARENT_SCOPE)
endfunction()

function(_isokern_object_folder result target)
  set(${result} "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/isokern-$<CONFIG>" PARENT_SCOPE)
endfunction()
