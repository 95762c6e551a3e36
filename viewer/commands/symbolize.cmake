target_link_libraries(viewer PUBLIC symbols)
