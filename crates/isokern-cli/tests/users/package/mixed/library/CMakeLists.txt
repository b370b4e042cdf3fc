find_package(isokern REQUIRED)

isokern_add_library(sides STATIC left/side.cu right/side.cu)
target_include_directories(sides PUBLIC include)
target_compile_definitions(sides PUBLIC INHERITED=5)
set_property(TARGET sides PROPERTY CUDA_SEPARABLE_COMPILATION TRUE)

isokern_add_library(squares SHARED squares.hip negate.c OPTIONS -DFROM_OPTIONS=3)
target_include_directories(squares PUBLIC include)
