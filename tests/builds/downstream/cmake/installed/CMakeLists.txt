# An application that finds the installed PACKAGES, and links the target LIBRARY.
cmake_minimum_required(VERSION 3.16)
project(application LANGUAGES C)

foreach(package ${PACKAGES})
  find_package(${package} ${VERSION} REQUIRED)
endforeach()
add_executable(best ../../best.c)
target_link_libraries(best PRIVATE ${LIBRARY})
