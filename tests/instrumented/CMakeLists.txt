find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Embed)
add_executable(instrumented_python python.c)
target_link_libraries(instrumented_python PRIVATE Python::Python cupric_settings)

# The build folder becomes a virtual environment, which borrows every package but Cupric.
execute_process(COMMAND ${Python_EXECUTABLE} -m venv --without-pip ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import site; print(*site.getsitepackages(), sep='\\n')"
                OUTPUT_VARIABLE borrowed COMMAND_ERROR_IS_FATAL ANY)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/beside.pth "${borrowed}import foreign_leaks\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/beside.pth foreign_leaks.py DESTINATION .)
