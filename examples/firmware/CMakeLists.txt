# cmake -S . -B build -DCMAKE_TOOLCHAIN_FILE=cortex-m55.cmake && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(npukit_firmware C)

find_program(NPUKIT npukit REQUIRED)
set(model ${CMAKE_CURRENT_SOURCE_DIR}/../shapes/shapes_vela.tflite)
add_custom_command(OUTPUT shapes.h COMMAND ${NPUKIT} pack ${model} -o shapes.h --section .model
                   DEPENDS ${model} ${NPUKIT} VERBATIM)

add_executable(firmware.elf main.c board.c shapes.h)
target_include_directories(firmware.elf PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(firmware.elf PRIVATE -std=c99 -Os -Wall -Wextra -Werror)
target_link_options(firmware.elf PRIVATE -T ${CMAKE_CURRENT_SOURCE_DIR}/an547.ld)

add_subdirectory(../../bindings/c npukit)
target_link_libraries(firmware.elf PRIVATE npukit::npukit)
