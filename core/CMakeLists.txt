file(GLOB targets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/targets/*.json)
embed_text_files(${CMAKE_CURRENT_BINARY_DIR}/generated/targets.inc ${targets})

add_library(opscope_core STATIC
    base/files.cpp
    base/text.cpp
    client/client.cpp
    client/cudnn_choice.cpp
    client/process.cpp
    client/protocol.cpp
    client/survey.cpp
    client/target.cpp
    client/worker.cpp
    explain/candidates.cpp
    explain/decode.cpp
    explain/doctor.cpp
    explain/draft.cpp
    explain/explain.cpp
    explain/matrix.cpp
    explain/reasons.cpp
    explain/rewrite.cpp
    explain/rewrites/layouts.cpp
    explain/rewrites/padding.cpp
    explain/rewrites/ranks.cpp
    explain/rewrites/structure.cpp
    explain/rewrites/types.cpp
    explain/split.cpp
    explain/verdict.cpp
    formats/document.cpp
    formats/frontend_reader.cpp
    formats/frontend_writer.cpp
    formats/graph_parts.cpp
    formats/input.cpp
    formats/json.cpp
    formats/paste/backend_graph.cpp
    formats/paste/backend_log.cpp
    formats/paste/clues.cpp
    formats/paste/dumps.cpp
    formats/paste/frameworks.cpp
    formats/paste/frontend_log.cpp
    formats/paste/harvest.cpp
    formats/paste/scanner.cpp
    formats/paste/snippets.cpp
    formats/paste/tags.cpp
    formats/paste/transformer_engine.cpp
    formats/paste/xla.cpp
    formats/plan.cpp
    formats/results.cpp
    formats/shorthand.cpp
    formats/text_decoder.cpp
    graph/analysis.cpp
    graph/arrange.cpp
    graph/bindings.cpp
    graph/catalogue.cpp
    graph/data_type.cpp
    graph/edit.cpp
    graph/extent.cpp
    graph/graph.cpp
    graph/node_scope.cpp
    graph/ops/attention.cpp
    graph/ops/convolution.cpp
    graph/ops/matrix.cpp
    graph/ops/norm.cpp
    graph/ops/pointwise.cpp
    graph/ops/shapes.cpp
    graph/reference/array.cpp
    graph/reference/attention.cpp
    graph/reference/interpreter.cpp
    graph/reference/pointwise.cpp
    graph/shape.cpp
    graph/simplify.cpp
    graph/views.cpp
    measure/config.cpp
    measure/run.cpp
    measure/statistics.cpp)
target_include_directories(opscope_core PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# fmt is compiled in, so that the command line and the worker can be copied to a server that lacks it.
target_link_libraries(opscope_core PUBLIC fmt::fmt-header-only tl::expected nlohmann_json::nlohmann_json
                      Threads::Threads)

add_subdirectory(backends)
