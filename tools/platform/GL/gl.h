/* The types that NVIDIA's interoperability headers need from OpenGL, so that importing them needs no SDK. */
#pragma once
typedef unsigned int GLenum;
typedef unsigned int GLuint;
