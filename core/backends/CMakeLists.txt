# Linked by the worker alone.
add_library(opscope_backends STATIC
    cuda/buffers.cpp
    cuda/libraries.cpp
    cuda/runtime.cpp
    cuda/timer.cpp
    cudnn/api.cpp
    cudnn/device.cpp
    cudnn/engines.cpp
    cudnn/frontend_graph.cpp
    cudnn/inspection.cpp
    cudnn/log.cpp
    cudnn/lowering.cpp
    service.cpp)
target_link_libraries(opscope_backends PUBLIC opscope_core PRIVATE nvidia_headers ${CMAKE_DL_LIBS})
set_source_files_properties(cuda/libraries.cpp PROPERTIES
    COMPILE_DEFINITIONS "OPSCOPE_LIBRARY_DIRS=\"${OPSCOPE_LIBRARY_DIRS}\"")
# These two include cudnn-frontend. Optimising them takes minutes, and the timer keeps their time out of every result.
set_source_files_properties(cudnn/frontend_graph.cpp cudnn/lowering.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g0")
