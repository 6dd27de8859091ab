/* The classes and functions of cupric.core that C uses: X(NAME, module, attribute). */
#ifndef CUPRIC_PYTHON_COMMON_PYTHON_NAMES_H
#define CUPRIC_PYTHON_COMMON_PYTHON_NAMES_H

#define PYTHON_NAMES(X)                                                  \
    X(COMPUTE_CAPABILITY, "_results", "ComputeCapability")               \
    X(CONTEXT_HANDLE, "_classes.context", "handle_of")                   \
    X(COPY_MUST_WAIT, "utils", "_copy_must_wait")                        \
    X(CREATE_GRAPH_BUILDER, "_classes.graph", "create_builder")          \
    X(CREATE_STREAM, "_options", "create_stream")                        \
    X(DEVICE_MEMORY_RESOURCE, "_classes.memory", "DeviceMemoryResource") \
    X(DEVICE_PROPERTIES, "_classes.device_properties", "properties_of")  \
    X(EVENT_FLAGS, "_options", "event_flags")                            \
    X(KERNEL_ARGUMENT_ERROR, "_errors", "KernelArgumentError")           \
    X(KERNEL_ATTRIBUTES, "_classes.kernel", "attributes_of")             \
    X(KERNEL_OCCUPANCY, "_classes.kernel", "occupancy_of")               \
    X(LAYOUT, "_results", "Layout")                                      \
    X(MANAGED_BUFFER, "_classes.managed_buffer", "ManagedBuffer")        \
    X(PARAM_INFO, "_results", "ParamInfo")                               \
    X(RANGE_ERROR, "_errors", "RangeError")                              \
    X(READ_INTEGER, "_values", "integer")                                \
    X(READ_SWITCH, "_values", "switch")                                  \
    X(WRAP_CONTEXT, "_classes.context", "wrap")

#define ENUMERATOR(name, module, attribute) PYTHON_##name,
typedef enum { PYTHON_NAMES(ENUMERATOR) PYTHON_NAME_COUNT } python_name;
#undef ENUMERATOR

#endif
