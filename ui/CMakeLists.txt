file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(opscope_ui STATIC ${sources})
set_target_properties(opscope_ui PROPERTIES AUTOMOC ON)
target_link_libraries(opscope_ui PUBLIC opscope_workflow Qt6::Widgets
                      PRIVATE Qt6::PrintSupport Qt6::Svg QCustomPlotQt6::QCustomPlotQt6)
precompile_headers(opscope_ui ${widget_headers})

set(resources ${PROJECT_SOURCE_DIR}/resources)
qt_add_resources(opscope_ui resources PREFIX / BASE ${resources}
                 FILES ${resources}/examples/h100.results ${resources}/icons/opscope.png
                 ${resources}/programs/resnet50.results)
