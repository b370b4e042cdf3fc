cmake_minimum_required(VERSION 3.21)
project(module C)

find_package(isokern REQUIRED)
isokern_add_module(kernels SOURCES scale.cu start.hip READY cpu
  INCLUDE_DIRECTORIES include DEFINITIONS START=5)

isokern_add_executable(loader STATIC_RUNTIME loader.c)
add_dependencies(loader kernels)
target_compile_definitions(loader PRIVATE MODULE="$<TARGET_PROPERTY:kernels,ISOKERN_MODULE_FILE>")
# Copying the archive's debugging information would take most of the test's time.
target_link_options(loader PRIVATE -s)
