# Makes TARGET, a libtenure.so of the agent's sources and any further ones.
function(add_agent target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.c)
  file(GLOB runtimes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/agent/runtimes/*/hooks/*.c)
  # A set of hooks serves one copy of its library, and a program may load two.
  file(GLOB libraries CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hooks/libraries/*.c)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(CONFIGURE OUTPUT second_copy/${name} CONTENT "#include \"${library}\"\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/second_copy/${name})
  endforeach()
  add_library(${target} SHARED ${sources} ${runtimes} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tenure)
  target_link_libraries(${target} PRIVATE ledger)
  # A hook passes on the address of its frame, which a tail call would have given up. Fortified
  # and stack-protected code would call into the C library at moments when it may not be ready.
  target_compile_options(${target} PRIVATE
    -O2 -fno-optimize-sibling-calls -fno-strict-aliasing -fno-plt -U_FORTIFY_SOURCE)
  # Lazy binding would run the loader on small stacks and inside signal handlers.
  target_link_options(${target} PRIVATE
    LINKER:-z,now,-z,defs,-z,nodelete,-z,start-stop-visibility=hidden)
  set(versions ${PROJECT_SOURCE_DIR}/agent/arch/${CMAKE_SYSTEM_PROCESSOR}/versions.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${versions})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${versions})
endfunction()

add_agent(agent)
install(TARGETS agent LIBRARY DESTINATION lib)
