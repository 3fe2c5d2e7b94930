file(GLOB targets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/targets/*.json)
embed_text_files(${CMAKE_CURRENT_BINARY_DIR}/generated/targets.inc ${targets})
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/examples/*.opscope)
embed_text_files(${CMAKE_CURRENT_BINARY_DIR}/generated/examples.inc ${examples})
file(GLOB sweeps CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/examples/*.sweep)
embed_text_files(${CMAKE_CURRENT_BINARY_DIR}/generated/sweeps.inc ${sweeps})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX ^backends/)
add_library(opscope_core STATIC ${sources})
target_include_directories(opscope_core PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# fmt is compiled in, so that the command line and the worker can be copied to a server that lacks it.
target_link_libraries(opscope_core PUBLIC fmt::fmt-header-only tl::expected nlohmann_json::nlohmann_json
                      Threads::Threads)
set_source_files_properties(client/launch.cpp PROPERTIES COMPILE_DEFINITIONS OPSCOPE_VERSION="${PROJECT_VERSION}"
                            SKIP_PRECOMPILE_HEADERS ON)
# The editor runs these at every keystroke, so they are worth more than the preset's -O1.
set_source_files_properties(graph/analysis.cpp graph/arrange.cpp graph/catalogue.cpp graph/catch_up.cpp
                            graph/diagram.cpp graph/graph.cpp graph/node_scope.cpp graph/ops/pointwise.cpp
                            graph/routing.cpp graph/shape.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
if(OPSCOPE_SANITIZE)
    target_precompile_headers(opscope_core PRIVATE <algorithm> <cmath> <filesystem> <functional> <map> <mutex> <random>
                              <ranges> <set> <thread> <variant> <fmt/format.h> <nlohmann/json.hpp> <tl/expected.hpp>)
    # That build is not optimised, to keep it short. The fuzzer spends most of its time in these.
    set_source_files_properties(base/text.cpp formats/json.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_subdirectory(backends)
