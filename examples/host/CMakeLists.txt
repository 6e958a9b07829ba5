# cmake -S . -B build && cmake --build build && build/steps
cmake_minimum_required(VERSION 3.18)
project(npukit_host C)

find_program(NPUKIT npukit REQUIRED)
set(model ${CMAKE_CURRENT_SOURCE_DIR}/../../crates/npukit-cli/tests/models/two_parts_vela.tflite)
add_custom_command(OUTPUT model.h COMMAND ${NPUKIT} pack --allow-cpu ${model} -o model.h
                   DEPENDS ${model} ${NPUKIT} VERBATIM)

add_executable(steps main.c model.h)
target_include_directories(steps PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(steps PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)

add_subdirectory(../../bindings/c npukit)
target_link_libraries(steps PRIVATE npukit::npukit)
