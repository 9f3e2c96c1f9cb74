cmake_minimum_required(VERSION 3.18)
project(dualprof C ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-cast-function-type -fasynchronous-unwind-tables)
include_directories(csrc dualprof/include)

file(GLOB_RECURSE recorder_sources CONFIGURE_DEPENDS csrc/*.c csrc/*.S)
list(FILTER recorder_sources EXCLUDE REGEX "/csrc/(launch|export|replay)/[^/]*$")
add_library(dualprof SHARED ${recorder_sources})
find_package(Threads REQUIRED)
target_link_libraries(dualprof PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Never unloaded: a runtime may close its tool in mid-run, while hooks and exit handlers still point into it.
target_link_options(dualprof PRIVATE -Wl,-z,nodelete -Wl,-z,now -Wl,--version-script=${CMAKE_SOURCE_DIR}/csrc/exports.map)
# It is also the program that seals at exit.
target_link_options(dualprof PRIVATE -Wl,-e,seal_program_start)

# The hot path crosses files.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo LANGUAGES C)
if(has_ipo AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  set_property(TARGET dualprof PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)
  # Its assembler text defines a symbol, which link-time optimization cannot see.
  set_source_files_properties(csrc/entry.c PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()

# The sealer alone, for Python: loading it starts no recorder.
file(GLOB sealer_sources CONFIGURE_DEPENDS csrc/seal/*.c)
list(FILTER sealer_sources EXCLUDE REGEX "/(program|system_sqlite).c$")
add_library(dualprof_seal SHARED ${sealer_sources})

# Writes the SQLite export, for Python.
add_library(dualprof_export SHARED csrc/export/btree.c csrc/export/rows.c)

# One loop of the analysis of MPI, for Python.
add_library(dualprof_replay SHARED csrc/replay/replay.c)

install(TARGETS dualprof dualprof_seal dualprof_export dualprof_replay LIBRARY DESTINATION dualprof/lib)

# The command. An installer writes its interpreter's path into the script.
add_executable(launcher csrc/launch/launch.c)
set_target_properties(launcher PROPERTIES OUTPUT_NAME dualprof)
if(SKBUILD_SCRIPTS_DIR)
  install(TARGETS launcher RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  install(PROGRAMS csrc/launch/_dualprof DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
