add_library(breakage STATIC breakage.cpp)
target_link_libraries(breakage PUBLIC opscope_core)

add_executable(opscope-repair-benchmark repairs.cpp)
target_link_libraries(opscope-repair-benchmark PRIVATE breakage)
add_dependencies(opscope-repair-benchmark opscope-worker)
