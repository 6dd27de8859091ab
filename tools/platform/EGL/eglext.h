/* The types that NVIDIA's interoperability headers need from EGL's extensions. */
#pragma once
typedef void *EGLImageKHR;
typedef void *EGLStreamKHR;
typedef void *EGLSyncKHR;
