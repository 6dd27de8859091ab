/* The types that NVIDIA's interoperability headers need from EGL. */
#pragma once
typedef int EGLint;
