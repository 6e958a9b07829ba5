# Defines the target npukit::npukit.
cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(npukit C)
endif()
enable_language(C)

# A project may still set these.
set(NPUKIT_RUST_TARGET "" CACHE STRING "Has no effect: the library is plain C")
set(NPUKIT_CARGO_FLAGS "" CACHE STRING "Has no effect: the library is plain C")
option(NPUKIT_USE_LIBM "Take expf and tanhf from the C library" OFF)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/src/*.c)
add_library(npukit_runtime STATIC ${sources})
add_library(npukit::npukit ALIAS npukit_runtime)
set_target_properties(npukit_runtime PROPERTIES OUTPUT_NAME npukit_c C_STANDARD 99)
target_include_directories(npukit_runtime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
  # Freestanding, so that no loop becomes a call of memcpy.
  target_compile_options(npukit_runtime PRIVATE -ffreestanding -ffunction-sections -fdata-sections)
  if(NOT CMAKE_C_FLAGS MATCHES "-O")
    target_compile_options(npukit_runtime PRIVATE $<$<CONFIG:>:-Os>)
  endif()
endif()
if(NPUKIT_USE_LIBM)
  target_compile_definitions(npukit_runtime PRIVATE NPUKIT_USE_LIBM)
  target_link_libraries(npukit_runtime PUBLIC m)
endif()
