# Defines the target npukit::npukit. It needs cargo, with the Rust target below installed.
cmake_minimum_required(VERSION 3.16)

if(CMAKE_CROSSCOMPILING)
  set(default_target thumbv8m.main-none-eabihf)
endif()
set(NPUKIT_RUST_TARGET "${default_target}" CACHE STRING
    "Rust's name for the target; thumbv8m.main-none-eabi for soft float, empty for the host")
set(NPUKIT_CARGO_FLAGS "" CACHE STRING "Further flags for cargo build")

set(cargo_folder ${CMAKE_CURRENT_BINARY_DIR}/cargo)
set(library ${cargo_folder}/${NPUKIT_RUST_TARGET}/firmware/libnpukit_c.a)
if(NPUKIT_RUST_TARGET)
  set(target_flag --target ${NPUKIT_RUST_TARGET})
endif()

# Cargo knows best whether anything changed, so it runs on every build.
add_custom_target(npukit_cargo
  COMMAND cargo build --quiet --locked --package npukit-c --profile firmware
          --target-dir ${cargo_folder} ${target_flag} ${NPUKIT_CARGO_FLAGS}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  BYPRODUCTS ${library}
  VERBATIM)

add_library(npukit::npukit STATIC IMPORTED GLOBAL)
add_dependencies(npukit::npukit npukit_cargo)
set_target_properties(npukit::npukit PROPERTIES
  IMPORTED_LOCATION ${library}
  INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/include)
