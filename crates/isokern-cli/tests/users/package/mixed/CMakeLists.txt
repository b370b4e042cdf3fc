cmake_minimum_required(VERSION 3.21)
project(mixed C CXX)

# It finds the package first, and this folder does not find it before using it.
add_subdirectory(library)

isokern_add_executable(app main.cpp)
target_sources(app PRIVATE settings.cu)
target_link_libraries(app sides squares)
target_compile_definitions(app PRIVATE [[TEXT="a b, 'c' `d` $HOME $(echo f) > e"]]
  $<$<COMPILE_LANGUAGE:CXX>:ONLY_FOR_CXX>)
target_compile_options(app PRIVATE -Wall -Werror $<$<COMPILE_LANGUAGE:CXX>:-fno-gnu-unique>)
set_property(TARGET app PROPERTY CXX_STANDARD 20)
set_property(SOURCE settings.cu PROPERTY COMPILE_DEFINITIONS OF_SOURCE=7)

find_package(isokern REQUIRED COMPONENTS shared static)
add_custom_target(version ALL COMMAND isokern::command --version VERBATIM)
