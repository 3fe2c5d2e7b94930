file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(opscope_ui STATIC ${sources})
set_target_properties(opscope_ui PROPERTIES AUTOMOC ON)
# These run at every keystroke, so they are worth more than the preset's -O1.
set_source_files_properties(editor/box_item.cpp editor/editor_document.cpp editor/graph_scene.cpp editor/wire_item.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_link_libraries(opscope_ui PUBLIC opscope_core Qt6::Widgets
                      PRIVATE Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)

set(resources ${PROJECT_SOURCE_DIR}/resources)
qt_add_resources(opscope_ui resources PREFIX / BASE ${resources}
                 FILES ${resources}/examples/h100.results ${resources}/icons/opscope.png)
