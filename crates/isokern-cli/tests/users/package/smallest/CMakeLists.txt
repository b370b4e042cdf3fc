cmake_minimum_required(VERSION 3.21)
project(smallest C)

find_package(isokern REQUIRED)
isokern_add_executable(plain plain.c)
isokern_add_executable(solver solver.cu)

install(TARGETS plain solver)
