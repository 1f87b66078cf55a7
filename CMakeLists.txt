# The C library alone: for add_subdirectory, FetchContent, or installing. Link against ctopk::ctopk.
cmake_minimum_required(VERSION 3.16)
file(STRINGS src/simd/ctopk.h version REGEX "^#define CTOPK_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(ctopk VERSION ${version} LANGUAGES C DESCRIPTION "Exact top-k, stable argsort, medians and \
quantiles (also of windows and groups), top rows of frames, and sampling")

add_library(ctopk STATIC src/simd/ctopk.c)
add_library(ctopk::ctopk ALIAS ctopk)
target_include_directories(ctopk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/simd>)
set_target_properties(ctopk PROPERTIES
  C_STANDARD 11
  C_STANDARD_REQUIRED ON
  POSITION_INDEPENDENT_CODE ON)

# With no build type CMake gives no level, and the kernels rely on the optimizer.
get_directory_property(parents_options COMPILE_OPTIONS)
if(NOT " ${CMAKE_C_FLAGS};${parents_options}" MATCHES "[ ;]-O")
  target_compile_options(ctopk PRIVATE $<$<CONFIG:>:-O2>)
endif()

foreach(part THREADS SIMD AVX512 1_BYTE 2_BYTE 4_BYTE 8_BYTE SEGMENTS GROUPS ROWS QUANTILES SAMPLING)
  option(CTOPK_${part} "OFF compiles ctopk with CTOPK_NO_${part}" ON)
  if(NOT CTOPK_${part})
    target_compile_definitions(ctopk PRIVATE CTOPK_NO_${part})
  endif()
endforeach()

# The flag and not the target Threads::Threads, which whoever imports ctopk would have to find.
set(thread_flags "")
if(CTOPK_THREADS AND NOT CMAKE_SYSTEM_NAME STREQUAL "WASI")
  find_package(Threads REQUIRED)
  set(thread_flags "${CMAKE_THREAD_LIBS_INIT}")
  target_link_libraries(ctopk PRIVATE ${thread_flags})
endif()

option(CTOPK_INSTALL "Install ctopk's library, header, CMake package and pkg-config file" ON)
if(CTOPK_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  target_include_directories(ctopk INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  install(TARGETS ctopk EXPORT ctopk ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(FILES src/simd/ctopk.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ctopk)

  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ctopk)
  install(EXPORT ctopk NAMESPACE ctopk:: FILE ctopkConfig.cmake DESTINATION ${package})
  write_basic_package_version_file(ctopkConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/ctopkConfigVersion.cmake DESTINATION ${package})

  # Its paths start from the file itself, so that `cmake --install --prefix` works.
  file(RELATIVE_PATH headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/ctopk.pc CONTENT "\
libdir=\${pcfiledir}/..
includedir=\${pcfiledir}/${headers}

Name: ctopk
Description: ${PROJECT_DESCRIPTION}
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir}
Libs: -L\${libdir} -lctopk ${thread_flags}
")
  install(FILES ${PROJECT_BINARY_DIR}/ctopk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
