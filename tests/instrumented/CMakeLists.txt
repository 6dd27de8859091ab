find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Embed)
add_executable(instrumented_python python.c)
target_link_libraries(instrumented_python PRIVATE Python::Python cupric_settings)
