// The part of CPython's interface that the probe uses, so that it builds with no Python and serves 3.9 and later.
// These are only looked up, never linked, and no object's layout is relied on.
// test/python_abi.cpp holds them against Python.h.
#pragma once

#include <sys/types.h>

extern "C" {

using PyObject = struct _object;
struct PyMethodDef;

void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
PyObject* PyErr_Occurred();
void PyErr_Clear();
PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject*, PyObject*);
PyObject* PyObject_CallFunctionObjArgs(PyObject*, ...);
PyObject* PyObject_GetAttr(PyObject*, PyObject*);
PyObject* PyObject_GetAttrString(PyObject*, const char*);
int PyObject_SetAttr(PyObject*, PyObject*, PyObject*);
PyObject* PyObject_Type(PyObject*);
PyObject* PyContextVar_Set(PyObject*, PyObject*);
int PyContextVar_Get(PyObject*, PyObject*, PyObject**);
int PyContextVar_Reset(PyObject*, PyObject*);
PyObject* PyBytes_FromStringAndSize(const char*, ssize_t);
char* PyBytes_AsString(PyObject*);
PyObject* PyDict_GetItemWithError(PyObject*, PyObject*);
PyObject* PyLong_FromLong(long);
PyObject* PyLong_FromVoidPtr(void*);
void* PyLong_AsVoidPtr(PyObject*);
long long PyLong_AsLongLong(PyObject*);
unsigned long long PyLong_AsUnsignedLongLongMask(PyObject*);
PyObject* PyNumber_Rshift(PyObject*, PyObject*);
PyObject* PyTuple_GetItem(PyObject*, ssize_t);
PyObject* PyTuple_Pack(ssize_t, ...);
const char* PyUnicode_AsUTF8AndSize(PyObject*, ssize_t*);
PyObject* PyUnicode_InternFromString(const char*);

}  // extern "C"

namespace gpuspan::python {

// PyMethodDef, of a function with one argument.
struct Method {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* argument);
  int flags = 8;  // METH_O
  const char* documentation = nullptr;
};

}  // namespace gpuspan::python
