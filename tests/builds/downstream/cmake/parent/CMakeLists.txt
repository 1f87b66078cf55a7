# A project that has ctopk's source tree at CTOPK_DIR, and installs a library that uses it.
cmake_minimum_required(VERSION 3.16)
project(parent LANGUAGES C)

add_compile_options(${PARENT_OPTIONS})
add_subdirectory(${CTOPK_DIR} ctopk)

add_executable(best ../../best.c)
target_link_libraries(best PRIVATE ctopk::ctopk)

add_library(ranking INTERFACE)
target_link_libraries(ranking INTERFACE ctopk::ctopk)
install(TARGETS ranking ${ALSO_EXPORTED} EXPORT parent)
install(EXPORT parent NAMESPACE parent:: FILE parentConfig.cmake DESTINATION lib/cmake/parent)
